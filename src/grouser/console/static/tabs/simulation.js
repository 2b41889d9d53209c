// Guiding the computation: soil figures, the step and the solvers; the radio link; and checkpoints.

import { h, iconButton, onlyOnChange, segmented, setChildren } from "/dom.js";
import { ask, latest, on, publish } from "/feed.js";
import { clock } from "/format.js";

const by =
  (step, least = -Infinity) =>
  (value, way) =>
    Math.max(value + way * step, least);
/** Steps in proportion to the value. Below `least` comes zero. */
const times =
  (factor, least = 0) =>
  (value, way) => {
    const next = value * factor ** (way * Math.sign(value));
    return value === 0 ? Math.max(way, 0) * least : Math.abs(next) < least ? 0 : next;
  };
const count = (value, way) => Math.max(way > 0 ? Math.ceil(1.5 * value) : Math.floor(value / 1.5), 1);

/** For each key: its label, its unit, how many of those make the SI unit, and its next value up or down. */
const FIGURES = {
  "world.soil.cohesion": ["Cohesion", "Pa", 1, times(1.25, 10)],
  "world.soil.friction_angle_deg": ["Friction angle", "°", 1, by(1, 2)],
  "world.soil.shear_deformation_modulus": ["Shear modulus K", "mm", 1e3, times(1.15)],
  "world.soil.n": ["Sinkage exponent n", "", 1, by(0.05)],
  "world.soil.kc": ["Modulus kc", "kN/mⁿ⁺¹", 1e-3, times(1.25, 100)],
  "world.soil.kphi": ["Modulus kφ", "kN/mⁿ⁺²", 1e-3, times(1.25, 2e4)],
  "world.soil.density": ["Density", "kg/m³", 1, by(50)],
  "wind.speed": ["Wind speed", "m/s", 1, by(1, 0)],
  "wind.from_deg": ["Wind from", "°", 1, (value, way) => (value + 10 * way + 360) % 360],
  "physics.step": ["Time step", "ms", 1e3, times(1.25)],
  "physics.iterations": ["Contact solver", "iterations", 1, count],
  "pilot.solver_iterations": ["Settling solver", "iterations", 1, count],
};
const PRESETS = [
  ["none", "None"],
  ["moon", "Moon"],
  ["mars", "Mars"],
];
const RADIO_FIGURES = {
  delay: ["Delay, one way", "s", 1],
  bandwidth: ["Bandwidth", "kbit/s", 1e-3],
  dropouts: ["Dropouts", "% of time", 100],
};

const keys = () => Object.keys(FIGURES).filter((key) => key in latest.settings.adjustable);
let changing = false;

export function chooseFigure(way) {
  const all = keys();
  publish("figure", all[(all.indexOf(latest.figure) + way + all.length) % all.length]);
  publish("tab", "Tune");
}

export async function changeFigure(way, key = latest.figure) {
  if (changing || !key) return;
  publish("figure", key);
  publish("tab", "Tune");
  changing = true;
  await ask("adjust", {
    changes: { [key]: Number(FIGURES[key][3](latest.settings.adjustable[key], way).toPrecision(3)) },
  });
  changing = false;
}

/** A row with a number that can be typed. `read` gives its value from the settings, and `write` sends a new one. */
function numberRow([label, unit, scale], read, write, ...buttons) {
  const show = () => (input.value = read() == null ? "" : Number((read() * scale).toPrecision(4)));
  const onchange = async () => {
    await write(input.value === "" ? null : input.valueAsNumber / scale);
    input.blur();
    show();
  };
  const input = h("input", { type: "number", step: "any", "aria-label": label, placeholder: "∞", onchange });
  on("settings", () => document.activeElement !== input && show());
  return h(
    "div.figure",
    {},
    h("span", {}, label),
    buttons[0] ?? h("i"),
    input,
    buttons[1] ?? h("i"),
    h("small", {}, unit),
  );
}

function figureRow(key) {
  const nudge = (icon, verb, way) => iconButton(icon, `${verb} ${FIGURES[key][0]}`, () => changeFigure(way, key));
  const write = (value) => value != null && ask("adjust", { changes: { [key]: value } });
  const row = numberRow(
    FIGURES[key],
    () => latest.settings.adjustable[key],
    write,
    nudge("left", "Lower", -1),
    nudge("right", "Raise", 1),
  );
  on("figure", (chosen) => row.classList.toggle("chosen", chosen === key));
  on("settings", ({ adjustable }) => (row.hidden = !(key in adjustable)));
  return row;
}

function radioRows() {
  const presets = segmented("Radio link", PRESETS, (radio) => ask("set_radio", { radio }));
  on("settings", ({ radio }) => presets.show(radio.preset));
  const row = ([key, figure]) => {
    const write = (value) =>
      ask("set_radio", { radio: { ...latest.settings.radio, [key]: key === "bandwidth" ? value : (value ?? 0) } });
    const followsDate = key === "delay" ? () => latest.now?.link.delay : () => null;
    return numberRow(figure, () => latest.settings.radio[key] ?? followsDate(), write);
  };
  return [h("h3", {}, "Radio link", presets), Object.entries(RADIO_FIGURES).map(row)];
}

function checkpointRows() {
  const list = h("div");
  const row = ({ id, name, time }) => {
    const back = h(
      "button.small",
      { onclick: () => ask("go_back", { checkpoint: id }), "aria-label": `Go back to ${name}` },
      "Go back",
    );
    return h("div.row.checkpoint", {}, h("time", {}, clock(time)), h("span.spacer", {}, name), back);
  };
  const draw = onlyOnChange((checkpoints) => setChildren(list, checkpoints.toReversed().map(row)));
  on("settings", ({ checkpoints }) => draw(checkpoints));
  return [
    h("h3", {}, "Checkpoints", h("kbd", {}, "C"), h("button.small", { onclick: () => ask("checkpoint") }, "Make one")),
    list,
  ];
}

export function simulationPage() {
  publish("figure", keys()[0]);
  const title = h(
    "h3",
    {},
    latest.setup.rover.wheels.length ? "Soil and solvers" : "Wind",
    [..."↑↓←→"].map((key) => h("kbd", {}, key)),
  );
  return h(
    "div.command",
    {},
    keys().length > 0 && title,
    Object.keys(FIGURES).map(figureRow),
    radioRows(),
    checkpointRows(),
  );
}
