// How messages and cameras are put to the watchkeeper.

export const isAlarm = (message) => message.kind === "fire" || message.kind === "smoke";

export const stateOf = (message) => (!isAlarm(message) ? "fault" : message.drill ? "drill" : "alarm");

export const clock = (time) => `${time.slice(11, 19)} UTC`;

export const kindOf = (message) => `${message.drill ? "DRILL: " : ""}${message.kind.replaceAll("_", " ").toUpperCase()}`;

export const placeOf = (name, location) => (name === "@node" ? "This computer" : location ? `${location} (${name})` : name);

export function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function cameraState(camera, active) {
  const own = active.filter((message) => message.camera === camera.name && message.kind !== "inhibited");
  const listed = own.find((message) => stateOf(message) === camera.state);
  const inhibited = camera.inhibit_left_s ? `INHIBITED ${span(camera.inhibit_left_s)}` : "";
  if (listed) return [kindOf(listed), inhibited].filter(Boolean).join(", ");
  const words = { poor_picture: `${camera.picture_problem?.replaceAll("_", " ")}?`, drill: "DRILL", inhibited };
  return words[camera.state] || camera.state;
}

export function summary({ cameras, active }) {
  const count = (number, noun) => number && `${number} ${noun}${number > 1 ? "s" : ""}`;
  const listed = (test) => active.filter(test).length;
  const blind = new Set(active.filter((message) => !isAlarm(message)).map((message) => message.camera));
  const seeing = cameras.filter((camera) => camera.looks && !camera.picture_problem && !blind.has(camera.name));
  return [
    count(listed((message) => stateOf(message) === "alarm"), "ALARM"),
    count(listed((message) => message.drill), "drill"),
    count(listed((message) => !isAlarm(message) && message.kind !== "inhibited"), "fault"),
    count(listed((message) => message.kind === "inhibited"), "inhibit"),
    `${seeing.length} of ${cameras.length} cameras watching`,
  ].filter(Boolean).join(" · ");
}
