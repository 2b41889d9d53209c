// The map, north up: where it looks, and what the mouse does on it.

import { fitCanvas, h, iconButton, segmented, setText } from "/dom.js";
import { latest, on, onAny, options } from "/feed.js";
import { place } from "/format.js";
import "/hazards.js";
import { addPoint, draftBar, setDraft } from "/map/draft.js";
import {
  drawHazards,
  drawObjects,
  drawOtherRovers,
  drawPlaces,
  drawRoutes,
  drawRover,
  drawScale,
} from "/map/drawing.js";
import { Tiles } from "/map/tiles.js";
import { covers, footprint } from "/objects.js";
import { choose, looseBodies, pickBar } from "/picking.js";
import { ROUTE_TOPICS, gap, lines, places, roverPlace, track } from "/routes.js";
import { sourceLabel } from "/source.js";

const GRIP = 9; // pixels within which a point or a line is hit
const PERIOD = 80; // ms between drawings, unless the mouse asks for more
const SCALES = [1e-3, 200]; // pixels a metre
const NEARBY = 40; // the rover's radii within which other rovers are kept in sight
const PARTS = [drawObjects, drawRoutes, drawPlaces, drawOtherRovers, drawRover, drawScale];
const LAYERS = [
  ["seen", "Seen", "The hazards that the pilot has found"],
  ["orbital", "Orbital", "Slopes and rocks beyond the rover's limits, on the map from orbit"],
];
const TRUE_LAYER = ["orbital", "True", "Slopes and rocks beyond the rover's limits, on the true ground"];

class View {
  centre = roverPlace();
  scale = 14 / latest.setup.rover.radius;
  /** "rover" keeps the rover in the middle, "all" keeps everything in sight, and "free" is the user's. */
  framing = "all";

  constructor(canvas) {
    this.canvas = canvas;
  }

  get width() {
    return this.canvas.width / devicePixelRatio;
  }

  get height() {
    return this.canvas.height / devicePixelRatio;
  }

  toScreen(/** @type {Vector} */ [x, y]) {
    return [this.width / 2 + (x - this.centre[0]) * this.scale, this.height / 2 - (y - this.centre[1]) * this.scale];
  }

  toWorld(/** @type {Vector} */ [x, y]) {
    return [this.centre[0] + (x - this.width / 2) / this.scale, this.centre[1] - (y - this.height / 2) / this.scale];
  }

  /** Moves the map so that a place lies under a pixel. */
  pin(place, pixel) {
    const under = this.toWorld(pixel);
    this.centre = this.centre.map((value, axis) => value + place[axis] - under[axis]);
  }

  frame() {
    if (this.framing === "rover") this.centre = roverPlace();
    if (this.framing !== "all" || latest.draft.length) return;
    const ghost = latest.now.ghost ? [latest.now.ghost.position] : [];
    const others = (latest.others ?? []).map(({ position }) => position.slice(0, 2));
    const points = [
      roverPlace(),
      ...ghost,
      ...others.filter((place) => gap(place, roverPlace()) < NEARBY * latest.setup.rover.radius),
      ...places().map((one) => one.position),
      ...(latest.setup.kind === "debrief" ? track() : []),
      ...lines().flatMap((one) => one.points),
    ];
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const least = 14 * latest.setup.rover.radius;
    const span = (values) => Math.max(Math.max(...values) - Math.min(...values), least);
    const scale = Math.max(Math.min((this.width - 70) / span(xs), (this.height - 100) / span(ys)), SCALES[0]);
    const inSight = points
      .map((point) => this.toScreen(point))
      .every(([x, y]) => x > 15 && x < this.width - 15 && y > 45 && y < this.height - 15);
    if (inSight && this.scale > 0.6 * scale) return; // the map holds still for as long as it can
    this.scale = scale;
    this.centre = [xs, ys].map((values) => (Math.max(...values) + Math.min(...values)) / 2);
    this.centre[1] += 12 / scale; // clear of the toolbar
  }
}

function followMouse(canvas, view, redraw) {
  const pixel = (event) => [event.offsetX, event.offsetY];
  const handleAt = (event) => latest.draft.findIndex((point) => gap(view.toScreen(point), pixel(event)) < GRIP);
  const canDraw = latest.setup.piloted && !options.has("panel");
  const bodyAt = (event) => {
    const off = (body) => gap(view.toScreen(footprint(body).middle), pixel(event));
    const hit = (body) => off(body) < GRIP || covers(body, view.toWorld(pixel(event)));
    const bodies = latest.draft.length ? [] : looseBodies().filter(hit);
    return bodies.sort((one, other) => off(one) - off(other))[0];
  };
  let grip = null;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    grip = { from: pixel(event), place: view.toWorld(pixel(event)), handle: handleAt(event), moved: false };
  };
  canvas.onpointermove = (event) => {
    canvas.style.cursor = handleAt(event) >= 0 ? "move" : bodyAt(event) ? "pointer" : canDraw ? "crosshair" : "grab";
    if (!grip || !(grip.moved ||= gap(grip.from, pixel(event)) > 4)) return;
    if (grip.handle >= 0) return setDraft(latest.draft.with(grip.handle, view.toWorld(pixel(event))));
    view.framing = "free";
    view.pin(grip.place, pixel(event));
    redraw();
  };
  canvas.onpointerup = (event) => {
    if (canDraw && grip && !grip.moved && grip.handle < 0) {
      choose(bodyAt(event), "map");
      if (!latest.chosen) addPoint(grip.place, GRIP / view.scale);
    }
    grip = null;
  };
  canvas.oncontextmenu = (event) => {
    event.preventDefault();
    setDraft(latest.draft.filter((_, index) => index !== handleAt(event)));
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const under = view.toWorld(pixel(event));
    view.scale = Math.min(
      Math.max(view.scale * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), SCALES[0]),
      SCALES[1],
    );
    if (view.framing !== "rover") view.framing = "free";
    view.pin(under, pixel(event));
    redraw();
  };
}

export function startMap(panel, tools) {
  const canvas = panel.appendChild(h("canvas"));
  const caption = h("small.caption");
  const view = new View(canvas);
  let [layer, stale, waiting] = [latest.setup.piloted ? "seen" : "orbital", false, false];
  const [relief, orbital] = ["relief", "hazards"].map((name) => new Tiles(name, redraw));

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function draw() {
    const context = canvas.getContext("2d");
    stale = waiting = false;
    view.frame();
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, view.width, view.height);
    relief.draw(context, view);
    if (layer === "seen") drawHazards(context, view);
    else if (latest.setup.rover.wheels.length) orbital.draw(context, view);
    for (const drawPart of PARTS) drawPart(context, view);
  }

  const isTrue = latest.setup.shows === "truth";
  const layers = segmented(
    "Hazards",
    isTrue ? LAYERS.with(1, TRUE_LAYER) : LAYERS,
    (chosen) => (layers.show((layer = chosen)), redraw()),
  );
  const framer = (framing) => () => ((view.framing = framing), redraw());
  layers.show(layer);
  layers.hidden = !latest.setup.rover.wheels.length || latest.setup.kind === "debrief";
  tools.append(
    layers,
    iconButton("centre", "Follow the rover", framer("rover")),
    iconButton("fit", "Show the whole route", framer("all")),
  );
  panel.append(caption, sourceLabel(), draftBar(), pickBar("map"));
  canvas.addEventListener("pointermove", (event) =>
    setText(caption, `${place(view.toWorld([event.offsetX, event.offsetY]))} m`),
  );
  canvas.addEventListener("pointerleave", () => setText(caption, ""));
  followMouse(canvas, view, redraw);
  fitCanvas(canvas, draw);
  onAny([...ROUTE_TOPICS, "hazards"], redraw);
  onAny(["now", "others", "bodies", "track"], () => (stale = true));
  on("ground", (revision) => {
    relief.revision = orbital.revision = revision;
    stale = true;
  });
  setInterval(() => stale && redraw(), PERIOD);
}
