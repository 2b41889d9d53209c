// A gamepad in the W3C standard mapping.

import { chosenArm, commandArm, endJog, holdJog } from "/arm.js";
import { approve } from "/banners.js";
import { togglePause } from "/bar.js";
import { freeSteering, hold } from "/driving.js";
import { latest, on, publish } from "/feed.js";
import { stop } from "/stop.js";

const PERIOD = 20; // ms
const DEAD_ZONE = 0.15;
const LEVELS = 20; // of each half of a stick's travel, so that a trembling thumb sends nothing
const STOP = 1;
const toggleGrip = () =>
  chosenArm()?.gripper && commandArm(latest.now.rover.arms[latest.arm].holding ? "release" : "grip");
const BUTTONS = { 0: approve, 2: toggleGrip, 3: freeSteering, 9: togglePause };
/** The direction pad and the triggers, as the keys that jog an arm. */
const JOGS = { 12: "KeyT", 13: "KeyG", 14: "KeyF", 15: "KeyH", 7: "KeyY", 6: "KeyB" };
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
  const [before, down] = [pressed, (pressed = pad?.buttons.map((button) => button.pressed) ?? [])];
  if (down[STOP] && !before[STOP]) stop();
  if (!pad || !document.hasFocus() || !latest.seat.in_control) {
    centred = false;
    if (!pad && before.some(Boolean)) endJog();
    hold("gamepad", {});
    return;
  }
  const [left, ahead, pan, tilt] = [0, 1, 2, 3].map((index) => deflection(pad.axes[index]));
  const axes = { left, ahead, pan, tilt, steer: Number(!!down[LEFT_BUMPER]) - Number(!!down[RIGHT_BUMPER]) };
  centred ||= !Object.values(axes).some(Boolean);
  hold("gamepad", centred ? axes : {});
  for (const [index, action] of Object.entries(BUTTONS)) if (down[index] && !before[index]) action();
  for (const [index, code] of chosenArm() ? Object.entries(JOGS) : []) {
    if (down[index] && !before[index]) holdJog(code, "shift");
    else if (before[index] && !down[index]) endJog(code);
  }
}

export function startGamepad() {
  on("let go", () => (centred = false));
  setInterval(poll, PERIOD);
}
