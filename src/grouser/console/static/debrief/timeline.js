// One time axis for a finished run: its faults, decisions and log, its plots, and the cursor that scrubs through it.

import { moments, seek } from "/debrief/moments.js";
import { color, fitCanvas, h, iconButton, select, setText } from "/dom.js";
import { latest, on } from "/feed.js";
import { DEGREE, clock, fixed } from "/format.js";

const LANES = { Faults: "bad", Decisions: "accent", Log: "dim" };
/** Each has its label, its unit, its scale, its digits and the least top of its range. */
const LINES = {
  speed: ["Speed", " m/s", 1, 2, 0.1],
  slip: ["Slip", " %", 100, 0, 20],
  tilt: ["Tilt", "°", 1 / DEGREE, 0, 5],
  power: ["Motors", " W", 1, 1, 1],
  charge: ["Charge", " %", 100, 1, 100],
};
const WINDOWS = [60, 600, 3600, 36000]; // s
const STEPS = 1000; // of the slider

class Timeline {
  span = latest.timeline.end;
  start = 0;
  moments = moments();
  rows = [...Object.keys(LANES), ...Object.keys(LINES).filter((name) => name in latest.timeline.lines)];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** Keeps a time within the window that is shown. */
  follow(time) {
    if (time >= this.start && time <= this.start + this.span && this.start + this.span <= latest.timeline.end) return;
    this.start = Math.max(Math.min(time - this.span / 2, latest.timeline.end - this.span), 0);
  }

  x(time) {
    return ((time - this.start) / (this.span || 1)) * this.canvas.width;
  }

  draw() {
    const context = this.canvas.getContext("2d");
    const { width, height } = this.canvas;
    const rowHeight = height / this.rows.length;
    context.clearRect(0, 0, width, height);
    this.rows.forEach((name, row) => {
      context.fillStyle = color("line");
      context.fillRect(0, (row + 1) * rowHeight - 1, width, 1);
      if (name in LANES) this.#drawLane(context, name, row * rowHeight + 3, rowHeight - 7);
      else this.#drawLine(context, name, row * rowHeight + 2, rowHeight - 5);
    });
    context.fillStyle = color("text");
    context.fillRect(Math.min(this.x(latest.now.time), width - 2), 0, 2, height);
  }

  #drawLane(context, lane, top, height) {
    for (const { time, until = time, undone, kind } of this.moments.filter((one) => one.lane === lane)) {
      context.fillStyle = color(undone ? "ghost" : kind === "finding" ? "text" : LANES[lane]); // it lies on its fault
      context.fillRect(this.x(time) - 1, top, Math.max(this.x(until) - this.x(time), 3), height);
    }
  }

  #drawLine(context, name, top, height) {
    const { times, lines } = latest.timeline;
    const [, , scale, , least] = LINES[name];
    const most = Math.max(Math.max(...lines[name]), least / scale);
    context.beginPath();
    times.forEach((time, index) =>
      context.lineTo(this.x(time), top + height * (1 - Math.max(lines[name][index], 0) / most)),
    );
    Object.assign(context, { strokeStyle: color("good"), lineWidth: devicePixelRatio });
    context.stroke();
  }
}

function reading(name) {
  const { times, lines } = latest.timeline;
  const [, unit, scale, digits] = LINES[name];
  const row = Math.max(
    times.findLastIndex((time) => time <= latest.now.time),
    0,
  );
  return fixed(scale * lines[name][row], digits) + unit;
}

/** @param {Timeline} timeline */
function controls(timeline, redraw) {
  const { end } = latest.timeline;
  const marked = timeline.moments.filter(({ kind }) => kind !== "command").map(({ time }) => time);
  const windows = [[end, "Whole run"], ...WINDOWS.filter((span) => span < end).map((span) => [span, clock(span)])];
  return [
    iconButton("left", "Previous event", () => seek(marked.findLast((time) => time < latest.now.target - 0.01) ?? 0)),
    iconButton("right", "Next event", () => seek(marked.find((time) => time > latest.now.target + 0.01) ?? end)),
    select("Span of the timeline", windows, (span) => ((timeline.span = Number(span)), redraw())),
  ];
}

export function startTimeline(panel) {
  const canvas = h("canvas");
  const timeline = new Timeline(canvas);
  const oninput = () => seek(timeline.start + (timeline.span * scrubber.valueAsNumber) / STEPS);
  const scrubber = h("input", { type: "range", min: 0, max: STEPS, value: 0, "aria-label": "Time", oninput });
  const values = timeline.rows.map(() => h("b"));
  const ends = [h("small"), h("small")];
  const redraw = () => {
    timeline.follow(latest.now.target);
    timeline.draw();
    scrubber.valueAsNumber = (STEPS * (latest.now.target - timeline.start)) / (timeline.span || 1);
    scrubber.setAttribute("aria-valuetext", clock(latest.now.target));
    timeline.rows.forEach((name, row) => name in LINES && setText(values[row], reading(name)));
    ends.forEach((end, index) => setText(end, clock(timeline.start + index * timeline.span)));
  };
  const drag = (/** @type {PointerEvent} */ event) => {
    if (event.buttons !== 1) return;
    canvas.setPointerCapture(event.pointerId);
    seek(timeline.start + timeline.span * Math.min(Math.max(event.offsetX / canvas.clientWidth, 0), 1));
  };
  canvas.onpointerdown = canvas.onpointermove = drag;
  const labels = timeline.rows.map((name, row) => h("div", {}, h("span", {}, LINES[name]?.[0] ?? name), values[row]));
  panel.append(
    h(
      "div.panel.timeline",
      {},
      h("div.row", {}, controls(timeline, redraw)),
      h("div.row", {}, ends[0], scrubber, ends[1]),
      h("div.labels", {}, labels),
      h("div.lanes", {}, canvas),
    ),
  );
  fitCanvas(canvas, redraw);
  on("now", redraw);
}
