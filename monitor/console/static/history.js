// The journal, newest first.
import { exportLink } from "./alarms.js";
import { ask } from "./api.js";
import { playClip } from "./clip.js";
import { $, button, element, toast } from "./dom.js";
import { clock, isAlarm, kindOf, placeOf, stateOf } from "./words.js";

const dialog = $("#history");
const older = $(".older", dialog);

export function openHistory() {
  $("tbody", dialog).replaceChildren();
  dialog.showModal();
  addPage({});
}

async function addPage(where) {
  older.hidden = true;
  try {
    const { messages, before } = await ask("history", where);
    $("tbody", dialog).append(...messages.map(newRow));
    older.hidden = before === null;
    older.onclick = () => addPage({ before });
  } catch (error) {
    toast(`No history: ${error.message}`);
  }
}

function newRow(message) {
  const where = placeOf(message.camera, message.location);
  const notes = [message.false_alarm && "false alarm", message.detail, message.until && `until ${clock(message.until)}`];
  const filmed = isAlarm(message) && message.event === "raised";
  const cells = [
    [message.time.slice(0, 19).replace("T", " ")],
    [where],
    [`${kindOf(message)} ${message.event}`],
    [notes.filter(Boolean).join(", ")],
    filmed ? [button("Clip", () => playClip(message.id, `${kindOf(message)}: ${where}`)), " ", exportLink(message.id)] : [],
  ];
  const row = element("tr", {}, ...cells.map((children) => element("td", {}, ...children)));
  row.dataset.state = stateOf(message);
  return row;
}
