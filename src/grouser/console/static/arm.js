// Turns held keys and buttons into jogs of the arm's tool. The arm that they move is published as "arm".

import { ask, latest, on, publish } from "/feed.js";
import { DEGREE } from "/format.js";

/** Each has its shift in metres and its turn. */
export const STEPS = [
  [0.002, 1 * DEGREE],
  [0.01, 5 * DEGREE],
  [0.05, 15 * DEGREE],
  [0.2, 45 * DEGREE],
];

/** By key: the chassis's axis, the sense and the name of its shift, and then those of its turn. */
export const JOGS = {
  KeyT: { shift: [0, 1, "Ahead"], turn: [1, 1, "Pitch +"] },
  KeyG: { shift: [0, -1, "Back"], turn: [1, -1, "Pitch −"] },
  KeyF: { shift: [1, 1, "Left"], turn: [2, 1, "Yaw +"] },
  KeyH: { shift: [1, -1, "Right"], turn: [2, -1, "Yaw −"] },
  KeyY: { shift: [2, 1, "Up"], turn: [0, 1, "Roll +"] },
  KeyB: { shift: [2, -1, "Down"], turn: [0, -1, "Roll −"] },
};

// A held jog is repeated on simulated time, and no faster than an arm follows, so that it ends soon after the key is up.
const LEAST_PERIOD = 0.4; // s
const SPEED = 0.05; // the arm's reaches a second
const TURN_RATE = 0.3; // rad/s
const FIRST_REPEAT = 400; // ms, so that a tap is one step however fast the simulation runs
const POLL = 50; // ms

let held = null;

export const chosenArm = () => latest.setup.rover.arms.find(({ name }) => name === latest.arm);

export const commandArm = (command, details = {}) => ask(command, { arm: latest.arm, ...details });

export function changeStep(by) {
  if (STEPS[latest.step + by]) publish("step", latest.step + by);
}

/** Jogs by one step. Returns the seconds that the step is given. */
export function jog(code, kind) {
  const [axis, sense] = JOGS[code][kind];
  const size = STEPS[latest.step][kind === "shift" ? 0 : 1];
  commandArm("jog", { [kind]: [0, 0, 0].with(axis, sense * size) });
  return Math.max(size / (kind === "shift" ? SPEED * chosenArm().reach : TURN_RATE), LEAST_PERIOD);
}

/** Jogs by one step, and again for as long as it is held. */
export function holdJog(code, kind) {
  held = { code, kind, since: performance.now(), due: latest.now.time + jog(code, kind), refusals: refusals() };
}

export function endJog(code = held?.code) {
  if (held?.code === code) held = null;
}

/** Why arms have not done as they were told, until they take another command or the pilot has them. @param {Now} now */
export function refusalTexts({ mode, rover: { arms = {} } }) {
  const dropped = (count) => (count ? ` ${count} later ${count > 1 ? "commands were" : "command was"} dropped.` : "");
  return Object.values(arms).flatMap(({ refusal }) =>
    refusal && mode === "manual" ? [`${refusal.text}.${dropped(refusal.dropped)}`] : [],
  );
}

const refusals = () => latest.now.rover.arms[latest.arm].refusals;

function repeat() {
  if (held.refusals !== refusals()) return endJog();
  const { time } = latest.now;
  if (time >= held.due && performance.now() > held.since + FIRST_REPEAT) held.due = time + jog(held.code, held.kind);
}

publish("step", 1);
on("setup", ({ rover }) => latest.arm ?? publish("arm", rover.arms[0]?.name));
on("let go", () => endJog());
setInterval(() => held && repeat(), POLL);
