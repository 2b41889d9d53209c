// Driving by hand: how fast, the steering and the mast, and what each wheel is doing.

import { h, setText, slider, svg } from "/dom.js";
import { angleOf, freeSteering, jointsOf, limits, setJoints } from "/driving.js";
import { latest, on } from "/feed.js";
import { angleSlider } from "/fields.js";
import { DEGREE, fixed, percent, words } from "/format.js";
import { wheelColor } from "/plots.js";

const WORRYING_SLIP = 0.4;
const LEG_KEYS = [
  ["W", "leans ahead, which starts it from rest."],
  ["A D", "lean to the side, to steer across the wind."],
  ["S", "braces the legs as a brake."],
  ["Space", "brakes until the next key."],
];
const whenShown = (update) => on("now", (now) => latest.tab === "Drive" && update(now));

/** The rover from above, heading up, with each wheel in its colour of the plots. */
function wheelChart({ wheels, joints }) {
  const extent = (axis) => Math.max(...wheels.map(({ center }) => Math.abs(center[axis])), 1e-3);
  const middle = wheels.reduce((sum, { center }) => sum + center[0], 0) / wheels.length;
  const parts = wheels.map(({ name, center, steering }, index) => {
    const [x, y] = [(-46 * center[1]) / extent(1), (-46 * (center[0] - middle)) / extent(0)];
    const side = Math.sign(x) || 1;
    const tyre = svg(
      "rect",
      { x: -6, y: -14, width: 12, height: 28, rx: 3, fill: wheelColor(index) },
      svg("title", {}, name),
    );
    const [slip, more] = [-2, 11].map((down) =>
      svg("text", { x: x + 20 * side, y: y + down, "text-anchor": side > 0 ? "start" : "end" }),
    );
    const sense = Math.sign(joints.find((joint) => joint.name === steering)?.axis[2] ?? 0);
    more.classList.add("dim");
    whenShown(({ rover }) => {
      const wheel = rover.wheels[index];
      tyre.setAttribute(
        "transform",
        `translate(${x} ${y}) rotate(${((-sense * (rover.joints[steering] ?? 0)) / DEGREE).toFixed(0)})`,
      );
      const isTrue = "slip" in wheel; // an operator has only what the motor reports
      setText(slip, isTrue ? `${percent(wheel.slip)} slip` : `${fixed(wheel.torque, 1)} N m`);
      slip.classList.toggle("bad", Math.abs(wheel.slip) > WORRYING_SLIP);
      setText(more, isTrue ? `${fixed(1000 * wheel.sinkage)} mm · ${fixed(wheel.load)} N` : "");
    });
    return [tyre, slip, more];
  });
  const body = svg("path", { class: "chassis", d: "M-30 -38L0 -54L30 -38V50H-30Z" });
  return svg("svg", { class: "wheels", viewBox: "-150 -68 300 136", role: "img", "aria-label": "Wheels" }, body, parts);
}

function jointSlider({ name, limits: travel }) {
  const label = words(name.replace(/_?steer(ing)?_?/, "") || name);
  const element = angleSlider(label, travel, (angle) => setJoints({ [name]: angle }));
  whenShown(() => element.show(angleOf(name)));
  return element;
}

function limitSliders({ top_speed, radius }) {
  const speed = slider(
    "Speed",
    { min: 0.01, max: top_speed, step: 0.01, format: (value) => `${fixed(value, 2)} m/s` },
    (value) => (limits.speed = value),
  );
  const turning = {
    min: 1,
    max: Math.ceil(top_speed / radius / DEGREE),
    step: 1,
    format: (value) => `${fixed(value)}°/s`,
  };
  const turn = slider("Turn rate", turning, (value) => (limits.turnRate = value * DEGREE));
  speed.show(limits.speed);
  turn.show(limits.turnRate / DEGREE);
  return [speed, turn];
}

const heading = (title, keys, ...more) =>
  h(
    "h3",
    {},
    title,
    [...keys].map((key) => h("kbd", {}, key)),
    more,
  );

export function drivePage() {
  const { rover } = latest.setup;
  const pad = h("p.dim");
  on("gamepad", (name) => setText(pad, name ? `Gamepad: ${name}` : ""));
  if (!rover.wheels.length)
    return [heading("Legs", "WASD"), LEG_KEYS.map(([keys, text]) => h("p", {}, h("kbd", {}, keys), ` ${text}`)), pad];
  const group = (role, title, keys, ...more) =>
    jointsOf(role).length > 0 && [heading(title, keys, more), jointsOf(role).map(jointSlider)];
  const free = h(
    "button.small",
    { onclick: freeSteering, title: "Let the turn rate set the steering again (R)" },
    "Free",
  );
  return [
    wheelChart(rover),
    h(
      "div.command",
      {},
      heading("Drive", "WASD"),
      limitSliders(rover),
      group("steering", "Steering", "QE", free),
      group("mast", "Mast", "IJKL"),
      group("suspension", "Suspension", ""),
      group("held", "Other joints", ""),
    ),
    pad,
  ];
}
