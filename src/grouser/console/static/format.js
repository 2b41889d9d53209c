// Numbers and names as people read them.

export const DEGREE = Math.PI / 180;

export function fixed(value, digits = 0) {
  if (value == null || Number.isNaN(value)) return "–";
  const rounded = Number(value.toFixed(digits)) + 0;
  return rounded
    .toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })
    .replace("-", "−");
}

export const significant = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");
export const degrees = (radians, digits = 0) => `${fixed(radians / DEGREE, digits)}°`;
export const percent = (share) => (share == null ? "–" : `${fixed(100 * share)} %`);
export const bearing = (heading) => `${String(Math.round(450 - heading / DEGREE) % 360).padStart(3, "0")}°`;
export const place = (/** @type {Vector} */ [x, y]) => `${fixed(x, 1)}, ${fixed(y, 1)}`;

export function metres(length) {
  if (length == null) return "–";
  return Math.abs(length) < 1e4 ? `${fixed(length, length < 1000 ? 1 : 0)} m` : `${fixed(length / 1000, 1)} km`;
}

export function energy(joules) {
  if (joules == null) return "–";
  return joules < 1000 ? `${fixed(joules)} J` : `${fixed(joules / 1000, joules < 1e4 ? 2 : 1)} kJ`;
}

export function clock(seconds) {
  if (seconds == null) return "–";
  const whole = Math.floor(seconds + 1e-6);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}:` : ""}${two((whole / 60) % 60)}:${two(whole % 60)}`;
}

export function duration(seconds) {
  if (seconds < 100) return `${fixed(seconds, seconds < 10 ? 1 : 0)} s`;
  return seconds < 6000 ? `${fixed(seconds / 60, 1)} min` : `${fixed(seconds / 3600, 1)} h`;
}

/** "go_round" as "Go round". */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

const LENGTHS = /^(x|y|z)$|diameter|depth|height|distance|clearance|length|saving|radius|width/;

/** A measurement's label and value. Its unit follows from its name, as everywhere in Grouser. */
export function measurement([name, value]) {
  const label = words(name.replace(/_deg$/, ""));
  if (name.endsWith("_deg")) return [label, `${fixed(value, 1)}°`];
  if (/slope|heading|tilt|pitch|roll/.test(name)) return [label, degrees(value, 1)];
  if (/slip|risk|score|share/.test(name)) return [label, percent(value)];
  if (/residual|tolerance/.test(name)) return [label, `${significant(1000 * value)} mm`];
  if (/area/.test(name)) return [label, `${fixed(value, 1)} m²`];
  if (name === "energy") return [label, energy(value)];
  if (name === "time") return [label, duration(value)];
  if (name === "converged") return [label, value ? "yes" : "no"];
  return [label, LENGTHS.test(name) ? `${fixed(value, Math.abs(value) < 10 ? 2 : 1)} m` : significant(value)];
}

const GOOD = ["reached", "passed", "converged", "completed", "arrived", "easy", "carried"];
const WARN = ["backed out", "fell short", "no signal", "timeout", "interrupted", "asking", "backing", "hard"];
const BAD = [
  "tipped",
  "stuck",
  "collided",
  "diverged",
  "out_of_bounds",
  "battery_empty",
  "shut_down",
  "stalled",
  "stopped",
  "infeasible",
  "dropped",
  "missed",
];

/** The class that colours an outcome. */
export function tone(outcome) {
  if (GOOD.includes(outcome)) return "good";
  if (BAD.includes(outcome)) return "bad";
  return WARN.includes(outcome) ? "warn" : "plain";
}
