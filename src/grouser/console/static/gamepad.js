// A gamepad in the W3C standard mapping.

import { approve } from "/banners.js";
import { togglePause } from "/bar.js";
import { freeSteering, hold, stop } from "/driving.js";
import { latest, on, publish } from "/feed.js";

const PERIOD = 20; // ms
const DEAD_ZONE = 0.15;
const LEVELS = 20; // of each half of a stick's travel, so that a trembling thumb sends nothing
const BUTTONS = { 0: approve, 1: stop, 3: freeSteering, 9: togglePause };
const [LEFT_BUMPER, RIGHT_BUMPER] = [4, 5];

let pressed = [];
let centred = false;

function deflection(value = 0) {
  const beyond = Math.max(Math.abs(value) - DEAD_ZONE, 0) / (1 - DEAD_ZONE);
  return (-Math.sign(value) * Math.round(beyond * LEVELS)) / LEVELS;
}

function poll() {
  const pad = [...(navigator.getGamepads?.() ?? [])].find((one) => one?.connected);
  if (latest.gamepad !== pad?.id) publish("gamepad", pad?.id);
  if (!pad || !document.hasFocus() || !latest.seat.in_control) {
    centred = false;
    hold("gamepad", {});
    return;
  }
  const [left, ahead, pan, tilt] = [0, 1, 2, 3].map((index) => deflection(pad.axes[index]));
  const down = pad.buttons.map((button) => button.pressed);
  const axes = { left, ahead, pan, tilt, steer: Number(!!down[LEFT_BUMPER]) - Number(!!down[RIGHT_BUMPER]) };
  centred ||= !Object.values(axes).some(Boolean);
  hold("gamepad", centred ? axes : {});
  for (const [index, action] of Object.entries(BUTTONS)) if (down[index] && !pressed[index]) action();
  pressed = down;
}

export function startGamepad() {
  on("let go", () => (centred = false));
  setInterval(poll, PERIOD);
}
