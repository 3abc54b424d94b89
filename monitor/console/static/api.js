// The daemon's control API.
import { toast } from "./dom.js";

const TIMEOUT_MS = 3000;

export const changes = new EventTarget();

export async function ask(command, fields = {}) {
  // By origin, because a page opened with its login in the address may not fetch relative to that.
  const response = await fetch(address("api"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ v: 1, command, ...fields }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  if (!reply.ok) throw new Error(reply.error);
  return reply;
}

export const address = (path) => new URL(path, location.origin + location.pathname).href;

// For what a person asked for: a failure is shown, and a success shows at once.
export async function act(command, fields) {
  try {
    await ask(command, fields);
  } catch (error) {
    toast(`Not done: ${error.message}`);
    return false;
  }
  changes.dispatchEvent(new Event("change"));
  return true;
}
