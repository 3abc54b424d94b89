// One camera close up: its masks, an inhibit and a drill.
import { act } from "./api.js";
import { $, boxAt, button, element, keepInStep, place } from "./dom.js";
import { showPicture, staleness } from "./picture.js";
import { cameraState, placeOf } from "./words.js";

const LEAST_SIDE = 0.01;
const dialog = $("#camera");
const [view, draft, maskForm] = [$(".view", dialog), $(".draft", dialog), $(".new-mask", dialog)];
let name, latest, start, corners;

export function openCamera(chosen) {
  name = chosen;
  maskForm.reset();
  $("img", view).removeAttribute("src");
  dialog.showModal();
  showCamera(latest);
}

export function showCamera(status) {
  latest = status;
  if (!dialog.open) return;
  const camera = status.cameras.find((each) => each.name === name);
  if (!camera) return dialog.close();
  $("h2", dialog).textContent = placeOf(name, camera.location);
  const state = $(".state", dialog);
  state.dataset.state = camera.state;
  state.textContent = [cameraState(camera, status.active), staleness(camera)].filter(Boolean).join(", ");
  showPicture(view, camera, [
    ...camera.candidates.map(({ box, kind, score }) => boxAt(box, "candidate", `${kind} ${score}`)),
    ...camera.ignored.map(({ box }) => boxAt(box, "ignored")),
  ]);
  keepInStep($(".masks", dialog), camera.masks, (mask) => JSON.stringify([name, mask]), (mask) =>
    element(
      "li",
      {},
      `${mask.name}: ${mask.kinds.join(" and ")}${mask.drawn ? "" : " (in the config)"}`,
      mask.drawn ? button("Remove", () => act("remove_mask", { camera: name, name: mask.name })) : "",
    ),
  );
}

function pointOf(event) {
  const { left, top, width, height } = view.getBoundingClientRect();
  const share = (value) => Math.round(1000 * Math.min(Math.max(value, 0), 1)) / 1000;
  return [share((event.clientX - left) / width), share((event.clientY - top) / height)];
}

view.onpointerdown = (event) => {
  start = pointOf(event);
  view.setPointerCapture(event.pointerId);
  view.onpointermove(event);
};
view.onpointermove = (event) => {
  if (!start) return;
  const [x, y] = pointOf(event);
  corners = [Math.min(x, start[0]), Math.min(y, start[1]), Math.max(x, start[0]), Math.max(y, start[1])];
  place(draft, corners).hidden = false;
};
view.onlostpointercapture = () => {
  start = null;
  if (Math.min(corners[2] - corners[0], corners[3] - corners[1]) < LEAST_SIDE) return maskForm.reset();
  maskForm.hidden = false;
  maskForm.label.focus();
};

maskForm.onreset = () => {
  draft.hidden = maskForm.hidden = true;
};
maskForm.onsubmit = async (event) => {
  event.preventDefault();
  const mask = { name: maskForm.label.value, box: corners, kinds: maskForm.kinds.value.split(" ") };
  if (await act("add_mask", { camera: name, mask })) maskForm.reset();
};

$(".inhibit", dialog).onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  if (await act("inhibit", { camera: name, reason: form.reason.value, duration_s: Number(form.seconds.value) })) {
    form.reset();
    dialog.close();
  }
};

for (const drill of dialog.querySelectorAll(".drill")) {
  drill.onclick = async () => (await act("drill", { camera: name, kind: drill.value })) && dialog.close();
}
