// The figures over the 3D view.

import { h, setText } from "/dom.js";
import { latest, on } from "/feed.js";
import { bearing, degrees, energy, fixed, metres, percent, tone, words } from "/format.js";
import { gap, roverPlace } from "/routes.js";

const STANDING = 0.02; // m/s
const hasMeter = ({ kind }) => kind !== "watched";

/** Each has a label, its text, and whether it applies. @type {[string, (now: Now) => string, ((setup: Setup) => unknown)?][]} */
const READINGS = [
  ["Speed", ({ rover }) => `${fixed(rover.speed, 2)} m/s`],
  ["Bearing", ({ rover }) => bearing(rover.heading)],
  [
    "Tilt",
    ({ rover }) => degrees(Math.acos(Math.cos(rover.roll) * Math.cos(rover.pitch))),
    ({ rover }) => rover.wheels.length,
  ],
  ["To goal", ({ goal }) => metres(goal && gap(goal, roverPlace()))],
  ["Driven", ({ rover }) => metres(rover.distance), hasMeter],
  ["Energy", ({ rover }) => energy(rover.energy), hasMeter],
  ["Charge", ({ rover }) => percent(rover.power?.charge), (setup) => hasMeter(setup) && setup.rover.power],
  ["Sun", () => (latest.light?.sunlit >= 0.5 ? "Up" : "Hidden"), ({ rover }) => rover.power],
];

/** @param {Now} now */
export function activity({ rover: { outcome, status, mode, speed } }) {
  if (outcome) return outcome;
  if (mode === "manual" || !status) return speed > STANDING ? "moving" : "standing";
  return status.activity;
}

export function hud() {
  const state = h("dd", { id: "activity" });
  const readings = READINGS.filter(([, , applies]) => !applies || applies(latest.setup)).map(([label, text]) => ({
    label,
    text,
    element: h("dd"),
  }));
  on("now", (now) => {
    setText(state, words(activity(now)));
    state.className = tone(activity(now));
    for (const { text, element } of readings) setText(element, text(now));
  });
  const cell = (label, element) => h("div", {}, h("dt", {}, label), element);
  return h(
    "dl.hud",
    {},
    cell("Rover", state),
    readings.map(({ label, element }) => cell(label, element)),
  );
}
