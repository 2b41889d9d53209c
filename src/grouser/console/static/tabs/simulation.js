// Guiding the computation: soil figures, the step and the solvers; the radio link; and checkpoints.

import { h, iconButton, onlyOnChange, segmented, setChildren } from "/dom.js";
import { ask, latest, on, publish } from "/feed.js";
import { numberField, numberIn } from "/fields.js";
import { clock, significant } from "/format.js";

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

/** Each has how many of its unit make the SI unit, its range in its unit, and its next value up or down. */
const figure = (label, unit, scale, range, next = undefined, also = "") => ({ label, unit, scale, range, next, also });
export const FIGURES = {
  "world.soil.cohesion": figure("Cohesion", "Pa", 1, [10, 1e6], times(1.25, 10), ", or 0"),
  "world.soil.friction_angle_deg": figure("Friction angle", "°", 1, [1.1, 60], by(1, 2), ", or 0"),
  "world.soil.shear_deformation_modulus": figure("Shear modulus K", "mm", 1e3, [0.001, 250], times(1.15)),
  "world.soil.n": figure("Sinkage exponent n", "", 1, [0.2, 2.5], by(0.05)),
  "world.soil.kc": figure("Modulus kc", "kN/mⁿ⁺¹", 1e-3, [0.03, 1e6], times(1.25, 100), ", 0, or a little below 0"),
  "world.soil.kphi": figure("Modulus kφ", "kN/mⁿ⁺²", 1e-3, [20, 1e8], times(1.25, 2e4), ", or less with a larger kc"),
  "world.soil.density": figure("Density", "kg/m³", 1, [100, 5000], by(50)),
  "wind.speed": figure("Wind speed", "m/s", 1, [0, 200], by(1, 0)),
  "wind.from_deg": figure("Wind from", "°", 1, [-720, 720], (value, way) => (value + 10 * way + 360) % 360),
  "physics.step": figure("Time step", "ms", 1e3, [0.1, 100], times(1.25)),
  "physics.iterations": figure("Contact solver", "iterations", 1, [1, 1000], count, ", in whole numbers"),
  "pilot.solver_iterations": figure("Settling solver", "iterations", 1, [1, 10000], count, ", in whole numbers"),
};
const PRESETS = [
  ["none", "None"],
  ["moon", "Moon"],
  ["mars", "Mars"],
];
const RADIO_FIGURES = {
  delay: figure("Delay, one way", "s", 1, [0, 3600]),
  bandwidth: figure("Bandwidth", "kbit/s", 1e-3, [1, 1e9], undefined, ", or nothing for no limit"),
  dropouts: figure("Dropouts", "% of time", 100, [0, 90]),
};

const keys = () => Object.keys(FIGURES).filter((key) => key in (latest.settings?.adjustable ?? {}));

/** The server refuses a value in SI units and by its key. This says it in the field's own words and unit. */
const refusal =
  ({ label, unit, scale, range, also }, value) =>
  (text) => {
    if (/control|locked/.test(text)) return text;
    const [typed, low, high] = [value * scale, ...range].map(significant);
    return `${label} cannot be ${`${typed} ${unit}`.trim()}. It takes ${low} to ${`${high} ${unit}`.trim()}${also}.`;
  };
const adjust = (key, value) => ask("adjust", { changes: { [key]: value } }, refusal(FIGURES[key], value));

let changing = false;
/** There are none while the instructor has locked them. */
const onSettings = (listener) => on("settings", (settings) => settings && listener(settings));

export function chooseFigure(way) {
  const all = keys();
  publish("figure", all[(all.indexOf(latest.figure) + way + all.length) % all.length]);
  publish("tab", "Tune");
}

export async function changeFigure(way, key = latest.figure) {
  if (changing || !key || !latest.settings) return;
  publish("figure", key);
  publish("tab", "Tune");
  changing = true;
  await adjust(key, Number(FIGURES[key].next(latest.settings.adjustable[key], way).toPrecision(3)));
  changing = false;
}

/** A row with a number that can be typed. `read` gives its value from the settings, and `write` sends a new one. */
function numberRow({ label, unit, scale }, read, write, ...buttons) {
  const show = () => (input.value = read() == null ? "" : String(Number((read() * scale).toPrecision(4))));
  const onchange = async () => {
    const typed = numberIn(input);
    if (!Number.isNaN(typed)) await write(typed === null ? null : typed / scale);
    show();
  };
  const input = numberField(label, { placeholder: "∞", onchange });
  onSettings(() => document.activeElement !== input && show());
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
  const nudge = (icon, verb, way) => iconButton(icon, `${verb} ${FIGURES[key].label}`, () => changeFigure(way, key));
  const write = (value) => value != null && adjust(key, value);
  const row = numberRow(
    FIGURES[key],
    () => latest.settings.adjustable[key],
    write,
    nudge("left", "Lower", -1),
    nudge("right", "Raise", 1),
  );
  on("figure", (chosen) => row.classList.toggle("chosen", chosen === key));
  onSettings(({ adjustable }) => (row.hidden = !(key in adjustable)));
  return row;
}

function radioRows() {
  const presets = segmented("Radio link", PRESETS, (radio) => ask("set_radio", { radio }));
  onSettings(({ radio }) => presets.show(radio.preset));
  const row = ([key, shown]) => {
    const write = (value) => {
      const radio = { ...latest.settings.radio, [key]: key === "bandwidth" ? value : (value ?? 0) };
      return ask("set_radio", { radio }, refusal(shown, value));
    };
    const followsDate = key === "delay" ? () => latest.now?.link.delay : () => null;
    return numberRow(shown, () => latest.settings.radio[key] ?? followsDate(), write);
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
  onSettings(({ checkpoints }) => draw(checkpoints));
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
  const page = h(
    latest.setup.seat === "instructor" ? "div" : "div.command",
    {},
    title,
    Object.keys(FIGURES).map(figureRow),
    radioRows(),
    checkpointRows(),
  );
  const locked = h("p.dim", {}, "The instructor has locked this page.");
  on("settings", (settings) => ([page.hidden, locked.hidden] = [!settings, Boolean(settings)]));
  return [page, locked];
}
