// The keyboard. Driving keys go by their place, so they lie together on any layout.

import { JOGS, changeStep, chosenArm, commandArm, endJog, holdJog } from "/arm.js";
import { approve } from "/banners.js";
import { SPEEDS, togglePause } from "/bar.js";
import { freeSteering, hold, letGo, setMode } from "/driving.js";
import { ask, latest } from "/feed.js";
import { showHelp } from "/help.js";
import { sendDraft, setDraft } from "/map/draft.js";
import { choose } from "/picking.js";
import { changeFigure, chooseFigure } from "/tabs/simulation.js";

const HELD = {
  KeyW: { ahead: 1 },
  KeyS: { ahead: -1 },
  KeyA: { left: 1 },
  KeyD: { left: -1 },
  KeyQ: { steer: 1 },
  KeyE: { steer: -1 },
  KeyJ: { pan: 1 },
  KeyL: { pan: -1 },
  KeyI: { tilt: 1 },
  KeyK: { tilt: -1 },
};
const REPEATING = {
  ArrowUp: () => chooseFigure(-1),
  ArrowDown: () => chooseFigure(1),
  ArrowLeft: () => changeFigure(-1),
  ArrowRight: () => changeFigure(1),
  ".": () => ask("step"),
};
const ONCE = {
  KeyR: freeSteering,
  Digit1: () => setMode("manual"),
  Digit2: () => setMode("supervised"),
  Digit3: () => setMode("autonomous"),
  Enter: () => (latest.draft.length ? sendDraft() : approve()),
  Escape: () => (setDraft([]), choose(null), document.querySelector("dialog")?.close()),
  Backspace: () => setDraft(latest.draft.slice(0, -1)),
  p: togglePause,
  c: () => ask("checkpoint"),
  "-": () => changeSpeed(-1),
  "+": () => changeSpeed(1),
  "=": () => changeSpeed(1),
  "?": showHelp,
};
const ARM = {
  KeyX: () => commandArm("grip"),
  KeyZ: () => commandArm("release"),
  KeyV: () => commandArm("stow"),
  BracketLeft: () => changeStep(-1),
  BracketRight: () => changeStep(1),
};
const TYPING = "input:not([type=range], [type=checkbox]), textarea, select";

function changeSpeed(by) {
  const speed = SPEEDS[SPEEDS.indexOf(latest.now.pace.speed) + by];
  if (speed) ask("pace", { speed });
}

/** Whether the focused control has its own use for the key. */
function isTaken({ target, key }) {
  if (key === "Escape") target.blur();
  if (key === "Escape" || !target.closest) return false;
  if (target.closest(TYPING)) return true;
  return key === "Enter" ? target.matches("button, a") : key.startsWith("Arrow") && target.matches("input");
}

function pressForArm(event) {
  const { code, shiftKey, repeat } = event;
  if (!(code in JOGS || code in ARM)) return;
  event.preventDefault();
  if (!repeat) code in JOGS ? holdJog(code, shiftKey ? "turn" : "shift") : ARM[code]();
}

function press(event) {
  // On a Mac, a key that goes up while Command is down sends nothing.
  if (event.ctrlKey || event.metaKey || event.altKey) return letGo();
  if (isTaken(event)) return;
  const find = (table) => table[event.code] ?? table[event.key.length > 1 ? event.key : event.key.toLowerCase()];
  const [axes, repeating, once] = [HELD[event.code], find(REPEATING), find(ONCE)];
  if (!(axes || repeating || once) && chosenArm()) return pressForArm(event);
  if (axes || repeating || once) event.preventDefault();
  if (repeating && !axes) repeating();
  else if (!event.repeat) axes ? hold(event.code, axes) : once?.();
}

export function startDebriefKeys() {
  const keys = { p: togglePause, " ": togglePause, "-": ONCE["-"], "+": ONCE["+"] };
  addEventListener("keydown", (event) => {
    if (!(event.key in keys) || isTaken(event) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}

export function startKeys() {
  addEventListener("keydown", press);
  addEventListener("keyup", ({ code }) => (code in HELD ? hold(code, {}) : endJog(code)));
  addEventListener("contextmenu", letGo);
}
