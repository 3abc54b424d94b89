// The wall of cameras.
import { openCamera } from "./camera.js";
import { $, boxAt, element, keepInStep } from "./dom.js";
import { newView, showPicture, staleness } from "./picture.js";
import { cameraState, isAlarm, placeOf } from "./words.js";

export function showWall(status) {
  const wall = $("#wall");
  const columns = Math.max(2, Math.ceil(Math.sqrt(status.cameras.length * 1.25)));
  wall.style.setProperty("--tile", `${100 / (status.cameras.length === 4 ? 2 : columns) - 1.5}%`);
  const items = status.cameras.map((camera) => ({ camera, active: status.active }));
  keepInStep(wall, items, ({ camera }) => camera.name, newTile);
}

function newTile({ camera: { name } }) {
  const view = newView();
  const [stale, label, state] = ["stale", "name", "state"].map((className) => element("span", { className }));
  const tile = element(
    "button",
    { className: "tile", onclick: () => openCamera(name) },
    element("div", { className: "frame" }, view, stale),
    element("div", { className: "caption" }, label, state),
  );
  tile.update = ({ camera, active }) => {
    const burning = active.filter((each) => each.camera === name && isAlarm(each) && !each.cleared && !each.drill);
    showPicture(view, camera, burning.map((alarm) => boxAt(alarm.box, "alarm")));
    tile.dataset.state = camera.state;
    tile.title = placeOf(name, camera.location);
    label.textContent = camera.location ?? name;
    state.textContent = cameraState(camera, active);
    stale.textContent = staleness(camera);
    stale.hidden = !stale.textContent;
  };
  return tile;
}
