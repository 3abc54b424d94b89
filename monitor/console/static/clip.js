// Playing an alarm's video, one connection's clip after another.
import { address } from "./api.js";
import { $ } from "./dom.js";

const dialog = $("#clip");
const [video, hint] = [$("video", dialog), $(".hint", dialog)];

export function playClip(id, title) {
  $("h2", dialog).textContent = title;
  dialog.showModal();
  play(id, 1);
}

async function play(id, number) {
  const response = await fetch(address(`alarms/${id}/clip-${number}.mp4`)).catch(() => null);
  if (!response?.ok) {
    if (number === 1) hint.textContent = "No video is stored for this alarm.";
    return;
  }
  const clip = await response.blob();
  if (!dialog.open) return;
  URL.revokeObjectURL(video.src);
  hint.textContent = "The camera's own video, from about 10 s before the alarm.";
  video.onerror = () => (hint.textContent = "This browser cannot play the camera's format. Export the alarm, and use VLC.");
  video.onended = () => play(id, number + 1);
  video.src = URL.createObjectURL(clip);
}

dialog.addEventListener("close", () => {
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
  hint.textContent = "";
});
