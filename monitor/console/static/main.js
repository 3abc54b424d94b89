// Asks the daemon how things stand every second, and says so loudly when it does not answer.
import { showList } from "./alarms.js";
import { ask, changes } from "./api.js";
import { showCamera } from "./camera.js";
import { $ } from "./dom.js";
import { openHistory } from "./history.js";
import { sound } from "./sound.js";
import { showWall } from "./wall.js";
import { clock, isAlarm, summary } from "./words.js";

const LOST_AFTER_MS = 3500;
let heardMs = -Infinity;
let latest = { active: [] };
let asking = false;
let hushed = true; // until the first answer

const unacknowledged = () => latest.active.filter((message) => !message.acknowledged && message.kind !== "inhibited");

async function refresh() {
  if (asking) return;
  asking = true;
  try {
    show(await ask("status"));
    [heardMs, hushed] = [performance.now(), false]; // only now, so that a page that fails to draw counts as lost
  } catch (error) {
    console.warn(error);
  }
  asking = false;
  showContact();
}

function show(status) {
  const known = new Set(latest.active.map(({ id }) => id));
  latest = status;
  if (unacknowledged().some((message) => isAlarm(message) && !known.has(message.id))) bringListIntoView();
  $("#node").textContent = status.node;
  $("#summary").textContent = summary(status);
  $("#summary").dataset.state = status.state;
  showList(status);
  showWall(status);
  showCamera(status);
}

function bringListIntoView() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, 0);
}

function showContact() {
  const lost = performance.now() - heardMs > LOST_AFTER_MS;
  if (lost && !document.body.classList.contains("lost")) bringListIntoView();
  document.body.classList.toggle("lost", lost);
  $("#lost-since").textContent = latest.time ? `Last heard ${clock(latest.time)}.` : "";
  $("#hush").hidden = hushed;
  const alarmed = unacknowledged().some(isAlarm);
  document.title = `${lost ? "NO CONTACT - " : alarmed ? "ALARM - " : ""}${latest.node ?? "shipfire"}`;
  if (!(lost && hushed)) sound(alarmed ? "alarm" : lost ? "lost" : unacknowledged().length && "fault");
}

function setNight(on) {
  document.body.classList.toggle("night", on);
  $("#dim").ariaPressed = localStorage.night = String(on);
}

for (const dialog of document.querySelectorAll("dialog")) $(".close", dialog).onclick = () => dialog.close();
$("#hush").onclick = () => (hushed = true);
$("#show-history").onclick = openHistory;
$("#dim").onclick = () => setNight(localStorage.night !== "true");
setNight(localStorage.night === "true");
changes.addEventListener("change", refresh);
setInterval(showContact, 1000); // a worker that failed to load then shows as lost contact
new Worker("tick.js").onmessage = () => {
  showContact();
  refresh();
};
refresh();
