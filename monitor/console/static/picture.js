// A camera's latest picture with its boxes. It is fetched only when the daemon has had a new look.
import { address } from "./api.js";
import { $, boxAt, element } from "./dom.js";

const STALE_S = 5;

export const newView = () => element("div", { className: "view" }, element("img", { alt: "" }), element("div", { className: "boxes" }));

export function showPicture(view, camera, moreBoxes = []) {
  const image = $("img", view);
  const source = address(`cameras/${encodeURIComponent(camera.name)}/picture.jpg?look=${camera.looks}`);
  const failed = image.src && image.complete && !image.naturalWidth;
  image.onload = () => view.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  if (camera.looks && image.complete && (image.src !== source || failed) && !document.hidden) image.src = source;
  $(".boxes", view).replaceChildren(...camera.masks.map((mask) => boxAt(mask.box, "mask", mask.name)), ...moreBoxes);
}

// Why the picture must not be taken for the present, if it must not.
export function staleness(camera) {
  if (!camera?.looks) return "no picture";
  return camera.look_age_s > STALE_S ? "not live" : "";
}
