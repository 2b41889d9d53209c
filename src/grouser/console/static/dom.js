// Builds the page. Every string goes in as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";

function fill(element, properties, children) {
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style")
      Object.entries(value).forEach(([name, setting]) => element.style.setProperty(name, setting));
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/**
 * An element, from a tag with its classes such as "button.primary".
 * @template {string} Name
 * @param {Name} name
 * @returns {ElementOf<Name>}
 */
export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, properties, children);
}

export const svg = (tag, properties, ...children) => fill(document.createElementNS(SVG, tag), properties, children);

const labelOf = (control) => control.getAttribute("aria-label") ?? control.textContent;

/** Children may be nested lists, and those that are false or null are left out. The keyboard keeps its place. */
export function setChildren(element, ...children) {
  const focused = element.contains(document.activeElement) && labelOf(document.activeElement);
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  if (focused) [...element.querySelectorAll("button, a, select")].find((one) => labelOf(one) === focused)?.focus();
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Calls `draw` only when its arguments differ from the last ones, so that a button is not rebuilt under the mouse. */
export function onlyOnChange(draw) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key !== last) draw(...values);
    last = key;
  };
}

const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  step: "M3 3.5l6 4.5-6 4.5zM12.5 3v10",
  enlarge: "M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9",
  window: "M6 3H3v10h10v-3M9 2.5h4.5V7M13.5 2.5L7.5 8.5",
  centre: "M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3M8 4.5a3.5 3.5 0 100 7 3.5 3.5 0 000-7",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  left: "M10 4L6 8l4 4",
  right: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
};

export function iconButton(icon, label, onclick = undefined) {
  const picture = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[icon] }));
  return h("button.icon", { title: label, "aria-label": label, onclick }, picture);
}

/** A row of buttons of which one is pressed. `show(value, coming)` says which, and which has been asked for. */
export function segmented(label, choices, choose) {
  const buttons = choices.map(([value, text, title]) =>
    h("button", { value, title, onclick: () => choose(value) }, text),
  );
  const element = h("div.segmented", { role: "group", "aria-label": label }, buttons);
  const show = onlyOnChange((value, coming) => {
    for (const one of buttons) {
      one.setAttribute("aria-pressed", one.value === value);
      one.classList.toggle("coming", one.value === coming && coming !== value);
    }
  });
  return Object.assign(element, { show, buttons });
}

let usesKeyboard = false;
addEventListener("keydown", () => (usesKeyboard = true), { capture: true });
addEventListener("pointerdown", () => (usesKeyboard = false), { capture: true });

/** After a choice by the mouse it lets go of the keyboard, so that the driving keys work. */
export function select(label, choices, choose) {
  const options = choices.map(([value, text]) => h("option", { value }, text));
  const onchange = ({ target }) => (choose(target.value), usesKeyboard || target.blur());
  return h("select", { "aria-label": label, title: label, onchange }, options);
}

/** A labelled slider with its read-out. `show(value)` moves it, unless the user has hold of it. */
export function slider(label, { min, max, step, format }, change) {
  const output = h("output");
  const oninput = () => (setText(output, format(input.valueAsNumber)), change(input.valueAsNumber));
  const input = h("input", {
    type: "range",
    min,
    max,
    step,
    "aria-label": label,
    oninput,
    onpointerup: () => input.blur(),
  });
  const element = h("label.slider", {}, h("span", { title: label }, label), input, output);
  const show = (value) => {
    if (document.activeElement === input) return;
    input.value = value;
    setText(output, format(value));
  };
  return Object.assign(element, { show });
}

/** Pairs of a label and a value, as a grid. */
export const figures = (pairs) =>
  h(
    "dl.figures",
    {},
    pairs.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );

/** The texts of the messages that are on the screen. */
export const toasts = () => [...document.getElementById("toasts").children].map((shown) => shown.textContent);

export function toast(text) {
  if (toasts().includes(text)) return;
  const element = document.getElementById("toasts").appendChild(h("p.toast", {}, text));
  setTimeout(() => element.remove(), 3000 + 30 * text.length);
}

/** Keeps a canvas as large as its parent, in the screen's own pixels. Returns a function that does so at once. */
export function fitCanvas(canvas, redraw) {
  const holder = canvas.parentElement;
  const fit = () => {
    canvas.width = Math.max(Math.round(holder.clientWidth * devicePixelRatio), 1);
    canvas.height = Math.max(Math.round(holder.clientHeight * devicePixelRatio), 1);
    redraw();
  };
  new ResizeObserver(fit).observe(holder);
  return fit;
}

export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
