// Turns what the keys and the gamepad hold into commands. The server stops a drive that is not repeated.

import { onlyOnChange } from "/dom.js";
import { ask, latest, on, publish, tell } from "/feed.js";

const REPEAT = 200; // ms between repeats of a held drive
const JOINT_PERIOD = 100; // ms between the commands that move a joint
const JOINT_SPEED = 0.5; // rad/s
const ASKING = 600; // ms for which a joint is shown at the angle that was asked for, whatever the rover reports

/** Each control's axes, from −1 to 1: ahead, left, steer, pan and tilt. */
const held = new Map();
/** By joint, the angle that this page has just asked for, and when. */
const asked = new Map();
/** What a full deflection gives. */
export const limits = { speed: 0, turnRate: 0 };

let sent = { speed: 0, turn_rate: 0 };
let sentAt = 0;
let steering = 0;

const clamp = (value, /** @type {Vector} */ [low, high]) => Math.min(Math.max(value, low), high);
const axis = (name) =>
  clamp(
    [...held.values()].reduce((sum, axes) => sum + (axes[name] ?? 0), 0),
    [-1, 1],
  );
export const jointsOf = (role) => latest.setup.rover.joints.filter((joint) => joint.role === role && joint.motor);

export function hold(control, axes) {
  held.set(control, axes);
  sendDrive();
}

/** Keys and sticks count for nothing until they have been let go and taken again. */
export function letGo() {
  held.clear();
  publish("let go", true);
  sendDrive();
}

export function setMode(mode) {
  letGo();
  ask("set_mode", { mode });
}

/** The pilot plans and drives only when it is not in manual. */
export function handOver(mode) {
  if (latest.now.mode === "manual") setMode(mode);
}

/** As it has just been asked for, or is on its way to the rover, or else as the rover reports it. */
export function angleOf(name) {
  const { angle = null, at = 0 } = asked.get(name) ?? {};
  return (
    (performance.now() < at + ASKING ? angle : null) ?? latest.now.ordered_angles[name] ?? latest.now.rover.joints[name]
  );
}

export function setJoints(angles) {
  for (const [name, angle] of Object.entries(angles)) asked.set(name, { angle, at: performance.now() });
  tell("set_joints", { angles });
}

export function freeSteering() {
  steering = 0;
  setJoints(Object.fromEntries(jointsOf("steering").map(({ name }) => [name, null])));
}

function sendDrive() {
  const ahead = axis("ahead");
  const drive = { speed: ahead * limits.speed, turn_rate: axis("left") * limits.turnRate * (ahead < 0 ? -1 : 1) };
  const changed = drive.speed !== sent.speed || drive.turn_rate !== sent.turn_rate;
  if (changed || ((drive.speed || drive.turn_rate) && performance.now() - sentAt > REPEAT)) {
    tell("drive", drive);
    [sent, sentAt] = [drive, performance.now()];
  }
}

/** A rover whose wheels all steer crabs. On any other, the rear wheels steer against the front ones. */
function steeringAngles(change) {
  const { wheels, can_crab } = latest.setup.rover;
  steering = clamp(steering + change, [-Math.PI / 2, Math.PI / 2]);
  return jointsOf("steering").map(({ name, axis: [, , up], limits: travel }) => {
    const behind = wheels.find((wheel) => wheel.steering === name)?.center[0] < 0;
    return [name, clamp(steering * Math.sign(up) * (behind && !can_crab ? -1 : 1), travel)];
  });
}

function mastAngles(pan, tilt) {
  return jointsOf("mast").flatMap(({ name, axis: [, left, up], limits: travel }) => {
    const change = pan * up - tilt * left;
    return change ? [[name, clamp(angleOf(name) + change, travel)]] : [];
  });
}

function moveJoints() {
  const [steer, pan, tilt] = ["steer", "pan", "tilt"].map((name) => (axis(name) * JOINT_SPEED * JOINT_PERIOD) / 1000);
  const angles = [...(steer ? steeringAngles(steer) : []), ...mastAngles(pan, tilt)];
  if (angles.length) setJoints(Object.fromEntries(angles));
}

on("setup", ({ rover }) => {
  if (!rover.wheels.length) Object.assign(limits, { speed: 1, turnRate: 1 }); // a rover without wheels leans, by up to 1
  limits.speed ||= Math.min(0.5 * rover.top_speed, 0.5);
  limits.turnRate ||= Math.min((0.6 * limits.speed) / rover.radius, 0.8);
});
const forget = () => ((steering = 0), asked.clear());
const afterGoingBack = onlyOnChange(forget);
on("now", ({ mode, returns }) => (mode === "manual" ? afterGoingBack(returns) : forget()));
on("connected", letGo);
on("seat", ({ in_control }) => in_control || letGo());
addEventListener("blur", letGo);
document.addEventListener("visibilitychange", letGo);
setInterval(() => held.size && (sendDrive(), moveJoints()), JOINT_PERIOD);
