// The list: alarms as cards, then faults and inhibits as rows.
import { act, address } from "./api.js";
import { playClip } from "./clip.js";
import { $, boxAt, button, element, keepInStep } from "./dom.js";
import { newView, showPicture, staleness } from "./picture.js";
import { clock, isAlarm, kindOf, placeOf, span, stateOf } from "./words.js";

export function showList({ active, cameras }) {
  const urgency = (message) => [message.acknowledged, message.drill, message.cleared].map(Number).join("");
  const items = [...active]
    .sort((one, other) => urgency(one).localeCompare(urgency(other)) || one.seq - other.seq)
    .map((message) => ({ message, camera: cameras.find(({ name }) => name === message.camera) }));
  const keyOf = ({ message }) => message.id;
  keepInStep($("#alarms"), items.filter(({ message }) => isAlarm(message)), keyOf, newCard);
  keepInStep($("#faults"), items.filter(({ message }) => !isAlarm(message)), keyOf, newRow);
}

export const exportLink = (id) => element("a", { className: "button", href: address(`alarms/${id}/incident.zip`), download: "" }, "Export");

function newCard({ message: first }) {
  const { id } = first;
  const title = `${kindOf(first)}: ${placeOf(first.camera, first.location)}`;
  const [snapshot, live] = [newView(), newView()];
  const [note, liveCaption] = [element("p", { className: "hint" }), element("figcaption")];
  const acknowledge = button("Acknowledge", () => act("ack", { id }), "first");
  const falseAlarm = button("False alarm", () => act("ack", { id, false_alarm: true }));
  const close = button("Take off the list", () => act("close", { id }));
  const actions = [acknowledge, falseAlarm, button("Clip", () => playClip(id, title)), exportLink(id), close];
  const card = element(
    "article",
    {},
    element("div", { className: "words" }, element("h2", {}, title), note, element("div", { className: "actions" }, ...actions)),
    element(
      "div",
      { className: "pictures" },
      element("figure", {}, snapshot, element("figcaption", {}, "When it was raised")),
      element("figure", {}, live, liveCaption),
    ),
  );
  card.dataset.state = stateOf(first);
  card.update = ({ message, camera }) => {
    const image = $("img", snapshot);
    // The snapshot is written a moment after the alarm goes out.
    if (image.complete && !image.naturalWidth) image.src = address(`alarms/${id}/snapshot.jpg?try=${Date.now()}`);
    if (camera) showPicture(live, camera, [boxAt(message.box, "alarm")]);
    liveCaption.textContent = staleness(camera) || (message.drill ? "Now, without the simulation" : "Now");
    note.textContent = [
      `${message.event} ${clock(message.time)}`,
      message.cleared && "no longer seen",
      message.unconfirmed && "UNCONFIRMED: the camera went blind",
      message.false_alarm && "marked as false",
    ].filter(Boolean).join(" · ");
    card.classList.toggle("new", !message.acknowledged);
    // Disabled rather than hidden, or "False alarm" would slide under the finger that acknowledged.
    acknowledge.disabled = message.acknowledged;
    falseAlarm.disabled = message.false_alarm || message.drill;
    close.hidden = !message.acknowledged || !(staleness(camera) || camera.picture_problem);
  };
  return card;
}

function newRow({ message: first }) {
  const inhibit = first.kind === "inhibited";
  const words = element("span");
  const action = inhibit
    ? button("End inhibit", () => act("end_inhibit", { camera: first.camera }))
    : button("Acknowledge", () => act("ack", { id: first.id }));
  const row = element("article", {}, element("strong", {}, kindOf(first)), words, action);
  row.update = ({ message, camera }) => {
    const left = inhibit ? `; it cannot alarm for ${span(camera?.inhibit_left_s ?? 0)} more` : "";
    words.textContent = `${placeOf(message.camera, message.location)}: ${message.detail ?? ""}${left}`;
    action.hidden = message.acknowledged && !inhibit;
  };
  return row;
}
