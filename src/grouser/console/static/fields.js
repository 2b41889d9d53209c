// Controls for numbers: fields that take a point or a comma for the decimals, and a slider for an angle.

import { h, slider, toast } from "/dom.js";
import { DEGREE, degrees } from "/format.js";

const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}(,\d{3})+\.\d*$|^[+-]?[1-9]\d{0,2}(,\d{3}){2,}$/;
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

export const numberField = (label, properties = {}) =>
  h("input.number", { type: "text", inputmode: "decimal", autocomplete: "off", "aria-label": label, ...properties });

/** A field's number, or null if it is empty. Anything else is NaN, and the user is told why. */
export function numberIn(/** @type {HTMLInputElement} */ field) {
  const [text, label] = [field.value.trim().replace("−", "-"), field.getAttribute("aria-label")];
  if (!text) return null;
  if (GROUPED.test(text)) return Number(text.replaceAll(",", ""));
  if (PLAIN.test(text) && !AMBIGUOUS.test(text)) return Number(text.replace(",", "."));
  const readings = `${text.replace(",", "")} or ${text.replace(",", ".")}`;
  toast(
    `${label}: “${text}” ${AMBIGUOUS.test(text) ? `could be ${readings}. Type one of those.` : "is not a number."}`,
  );
  return NaN;
}

/** The numbers in fields that must all have one, or else null. */
export function numbersIn(/** @type {HTMLInputElement[]} */ fields) {
  const numbers = fields.map(numberIn);
  const empty = fields[numbers.indexOf(null)];
  if (empty) toast(`${empty.getAttribute("aria-label")}: type a number.`);
  return numbers.every(Number.isFinite) ? numbers : null;
}

/** A field with its label before it and its unit after it. */
export const fieldRow = (field, unit = "") =>
  h("label.field", {}, h("span", {}, field.getAttribute("aria-label")), field, h("small", {}, unit));

/** A slider in whole degrees. Its limits, and the angles that `change` and `show` take, are in radians. */
export function angleSlider(label, /** @type {Vector} */ [low, high], change) {
  const format = (value) => degrees(value * DEGREE);
  const range = { min: Math.ceil(low / DEGREE), max: Math.floor(high / DEGREE), step: 1, format };
  const element = slider(label, range, (value) => change(value * DEGREE));
  const { show } = element;
  return Object.assign(element, { show: (angle) => show(angle / DEGREE) });
}
