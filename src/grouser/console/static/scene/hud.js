// The figures over the 3D view.

import { h, setText } from "/dom.js";
import { latest, on } from "/feed.js";
import { DEGREE, degrees, energy, fixed, metres, tone, words } from "/format.js";
import { gap, roverPlace } from "/routes.js";

const bearing = (heading) => `${String(Math.round(450 - heading / DEGREE) % 360).padStart(3, "0")}°`;

/** Each has a label, its text from the "now" topic, and whether it applies. */
const READINGS = [
  ["Speed", ({ rover }) => `${fixed(rover.speed, 2)} m/s`],
  ["Bearing", ({ rover }) => bearing(rover.heading)],
  [
    "Tilt",
    ({ rover }) => degrees(Math.acos(Math.cos(rover.roll) * Math.cos(rover.pitch))),
    ({ rover }) => rover.wheels.length,
  ],
  ["Driven", ({ rover }) => metres(rover.distance), ({ kind }) => kind === "guided"],
  ["Energy", ({ rover }) => energy(rover.energy), ({ kind }) => kind === "guided"],
  ["To goal", ({ goal }) => metres(goal && gap(goal, roverPlace()))],
];

function activity({ rover: { outcome, status, mode, speed } }) {
  if (outcome) return outcome;
  if (mode === "manual" || !status) return speed > 0.01 ? "moving" : "standing";
  return status.activity;
}

export function hud() {
  const state = h("dd", { id: "activity" });
  const readings = READINGS.filter(([, , applies]) => applies?.(latest.setup) ?? true).map(([label, text]) => [
    label,
    text,
    h("dd"),
  ]);
  on("now", (now) => {
    setText(state, words(activity(now)));
    state.className = tone(activity(now));
    for (const [, text, element] of readings) setText(element, text(now));
  });
  const cell = (label, element) => h("div", {}, h("dt", {}, label), element);
  return h(
    "dl.hud",
    {},
    cell("Rover", state),
    readings.map(([label, , element]) => cell(label, element)),
  );
}
