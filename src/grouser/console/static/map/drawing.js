// What lies on the map. Each function takes a 2D context in the page's pixels, and the view.

import { color } from "/dom.js";
import { latest } from "/feed.js";
import { footprint } from "/objects.js";
import { lines, places, track } from "/routes.js";

const INK = Object.fromEntries(["warn", "bad", "ghost", "text", "sans"].map((name) => [name, color(name)]));
const [LABEL_FONT, LINE] = [`600 11px ${INK.sans}`, 13];
const CASING = "rgba(8, 10, 14, 0.7)";
const [ROVER_INK, OBJECT_INK] = ["#7dd3c0", "#ecdfc2"];
const MOST_LABELS = 20; // of objects; more would hide the map
/** The corners of a rover's arrow: each has its angle from the heading, and its distance as a share of the size. */
const ARROW = [
  [0, 1],
  [2.45, 1],
  [Math.PI, 0.4],
  [-2.45, 1],
];

function stroke(context, ink, width, dashes = []) {
  context.setLineDash(dashes);
  context.lineJoin = context.lineCap = "round";
  Object.assign(context, { strokeStyle: ink, lineWidth: width });
  context.stroke();
}

function trace(context, view, points) {
  context.beginPath();
  for (const point of points) context.lineTo(...view.toScreen(point));
}

function circle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function dot(context, at, radius, ink) {
  circle(context, at, radius);
  stroke(context, CASING, 3);
  context.fillStyle = ink;
  context.fill();
}

function label(context, text, [x, y], ink) {
  Object.assign(context, {
    font: LABEL_FONT,
    textAlign: "center",
    fillStyle: ink,
    strokeStyle: CASING,
    lineWidth: 3,
  });
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

export function drawHazards(context, view) {
  const { hazards, plan } = latest;
  if (hazards) {
    context.save();
    context.translate(...view.toScreen(hazards.origin));
    context.scale(view.scale, -view.scale);
    context.drawImage(hazards.picture, 0, 0, ...hazards.size);
    context.restore();
  }
  for (const { position, diameter } of plan?.craters ?? []) {
    circle(context, view.toScreen(position), (view.scale * diameter) / 2);
    stroke(context, INK.warn, 1.2, [3, 4]);
  }
  for (const { position, diameter } of plan?.rocks ?? []) {
    circle(context, view.toScreen(position), Math.max((view.scale * diameter) / 2, 2));
    stroke(context, INK.bad, 1.4);
  }
}

export function drawRoutes(context, view) {
  trace(context, view, track());
  stroke(context, "rgba(255, 255, 255, 0.55)", 1.5);
  for (const { points, color: ink, weight, dashed } of lines()) {
    trace(context, view, points);
    if (!dashed) stroke(context, CASING, weight + 2);
    stroke(context, ink, weight, dashed ? [5, 5] : []);
  }
  for (const line of lines().filter((one) => one.label)) {
    const [x, y] = view.toScreen(line.labelAt);
    dot(context, [x, y], 7, line.color);
    Object.assign(context, { font: `700 10px ${INK.sans}`, textAlign: "center", fillStyle: "#000" });
    context.fillText(line.label, x, y + 3.5);
  }
}

export function drawPlaces(context, view) {
  for (const { position, color: ink, radius } of places()) {
    circle(context, view.toScreen(position), radius ? Math.max(radius * view.scale, 6) : 8);
    stroke(context, ink, radius ? 2.5 : 1.5);
    if (!radius) dot(context, view.toScreen(position), 3, ink);
  }
  for (const { text, x, y, color: ink } of placeLabels(context, view)) label(context, text, [x, y], ink);
  for (const point of latest.draft ?? []) dot(context, view.toScreen(point), 4.5, "#fff");
}

/** Each is above its place and on the map, and is moved up or down for as long as it would meet another. */
export function placeLabels(context, view) {
  const labels = [];
  context.font = LABEL_FONT;
  for (const { position, color: ink, label: text } of places()) {
    const [east, y] = view.toScreen(position);
    if (!text || east < 0 || east > view.width) continue;
    const half = context.measureText(text).width / 2 + 4;
    const x = Math.min(Math.max(east, half), view.width - half);
    const isFree = (at) => labels.every((one) => Math.abs(one.y - at) >= LINE || Math.abs(one.x - x) > one.half + half);
    let tries = 0;
    const line = () => y + (tries % 2 ? 21 + (LINE * (tries - 1)) / 2 : -13 - (LINE * tries) / 2);
    while (!isFree(line())) tries++;
    labels.push({ text, x, y: line(), half, color: ink });
  }
  return labels;
}

/** An arrow as large as the rover, but never too small to find. */
function arrow(context, view, { position, heading }, { radius, has_wheels }) {
  const [x, y] = view.toScreen(position);
  const size = Math.max(radius * view.scale, 9);
  if (!has_wheels) return circle(context, [x, y], size * 0.7);
  context.beginPath();
  for (const [angle, reach] of ARROW) {
    context.lineTo(x + reach * size * Math.cos(heading + angle), y - reach * size * Math.sin(heading + angle));
  }
  context.closePath();
}

/** A loose rock has no name, and is grey. */
export function drawObjects(context, view) {
  for (const body of latest.bodies) {
    for (const outline of footprint(body).outlines) {
      trace(context, view, outline);
      context.closePath();
      context.fillStyle = body.shape.name ? "rgba(214, 196, 160, 0.7)" : "rgb(170, 170, 170)";
      context.fill();
      stroke(context, body.shape.name ? OBJECT_INK : CASING, 1);
    }
  }
  const named = latest.bodies
    .filter(({ shape }) => shape.name)
    .map((body) => [body.shape.name, view.toScreen(footprint(body).middle)])
    .filter(([, [x, y]]) => x > 0 && x < view.width && y > 0 && y < view.height);
  const shown = [];
  for (const [name, [x, y]] of named.length <= MOST_LABELS ? named : []) {
    const overlaps = ([other, u, v]) => Math.abs(y - v) < 11 && Math.abs(x - u) < 3.6 * (name.length + other.length);
    if (shown.some(overlaps)) continue;
    shown.push([name, x, y]);
    label(context, name, [x, y + 18], OBJECT_INK);
  }
}

export function drawOtherRovers(context, view) {
  for (const rover of latest.others ?? []) {
    const model = latest.setup.others.find(({ name }) => name === rover.name);
    const [x, y] = view.toScreen(rover.position);
    arrow(context, view, rover, model);
    stroke(context, CASING, 4);
    context.fillStyle = ROVER_INK;
    context.fill();
    label(context, rover.name, [x, y - Math.max(0.8 * model.radius * view.scale, 9) - 4], ROVER_INK);
  }
}

export function drawRover(context, view) {
  const { rover, ghost, belief } = latest.now;
  const own = { radius: latest.setup.rover.radius, has_wheels: latest.setup.rover.wheels.length > 0 };
  arrow(context, view, rover, own);
  stroke(context, CASING, 4);
  context.fillStyle = "#fff";
  context.fill();
  for (const [pose, ink] of /** @type {const} */ ([
    [belief, INK.warn],
    [ghost, INK.ghost],
  ])) {
    if (!pose) continue;
    arrow(context, view, pose, own);
    stroke(context, ink, 2);
  }
}

export function drawScale(context, view) {
  const decade = 10 ** Math.floor(Math.log10(90 / view.scale));
  const length = [5, 2, 1].map((factor) => factor * decade).find((one) => one * view.scale <= 90);
  const [right, y] = [view.width - 12, view.height - 12];
  const left = right - length * view.scale;
  context.beginPath();
  for (const corner of [
    [left, y - 4],
    [left, y],
    [right, y],
    [right, y - 4],
  ])
    context.lineTo(...corner);
  stroke(context, INK.text, 1.5);
  label(
    context,
    length < 1000 ? `${+length.toPrecision(1)} m` : `${length / 1000} km`,
    [(left + right) / 2, y - 5],
    INK.text,
  );
}
