// The sounder. Browsers keep it silent until the page has been touched, so the page says when it is.
import { $ } from "./dom.js";

const SOUNDS = {
  alarm: { everyMs: 1000, tonesHz: [880, 660, 880, 660], gain: 0.5 },
  lost: { everyMs: 3000, tonesHz: [440, 330], gain: 0.3 },
  fault: { everyMs: 15000, tonesHz: [520], gain: 0.2 },
};
const TONE_S = 0.2;
const audio = new AudioContext();
const playedMs = {};

audio.onstatechange = () => ($("#sound").hidden = audio.state === "running");
audio.onstatechange();
for (const touch of ["click", "keydown"]) document.addEventListener(touch, () => audio.resume());

export function sound(name) {
  if (!name || audio.state !== "running") return;
  const { everyMs, tonesHz, gain } = SOUNDS[name];
  if (performance.now() - (playedMs[name] ?? -Infinity) < everyMs - 100) return;
  playedMs[name] = performance.now();
  tonesHz.forEach((frequency, index) => {
    const tone = new OscillatorNode(audio, { type: "square", frequency });
    tone.connect(new GainNode(audio, { gain })).connect(audio.destination);
    tone.start(audio.currentTime + index * TONE_S);
    tone.stop(audio.currentTime + (index + 0.9) * TONE_S);
  });
}
