// The rover's cameras: one, its depth, or a stereo pair side by side or as an anaglyph.

import { fitCanvas, h, segmented, select, setText } from "/dom.js";
import { latest, lookAt, on, options, publish } from "/feed.js";
import { duration, fixed, words } from "/format.js";

export const STEREO_MODES = [
  ["mono", "Mono"],
  ["pair", "L | R", "Stereo, side by side"],
  ["anaglyph", "Red-cyan", "Stereo, for red-cyan glasses"],
];

/** Draws a picture as large as fits in one of `count` columns. */
function drawFitted(context, picture, column = 0, count = 1) {
  const [room, height] = [context.canvas.width / count, context.canvas.height];
  const scale = Math.min(room / picture.width, height / picture.height);
  const [wide, high] = [scale * picture.width, scale * picture.height];
  context.drawImage(picture, column * room + (room - wide) / 2, (height - high) / 2, wide, high);
}

function tinted(picture, tint) {
  const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
  context.drawImage(picture, 0, 0);
  context.globalCompositeOperation = "multiply";
  context.fillStyle = tint;
  context.fillRect(0, 0, picture.width, picture.height);
  return context.canvas;
}

function drawPictures(context, pictures, anaglyph) {
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
  context.globalCompositeOperation = "lighter";
  if (anaglyph) ["#f00", "#0ff"].forEach((tint, eye) => drawFitted(context, tinted(pictures[eye], tint)));
  else pictures.forEach((picture, column) => drawFitted(context, picture, column, pictures.length));
}

export function startCameras(panel, tools) {
  const { cameras, depth_range } = latest.setup.rover;
  if (!cameras.length) {
    document.body.classList.add("no-cameras");
    return;
  }
  const canvas = panel.appendChild(h("canvas"));
  const caption = panel.appendChild(h("small.caption", { id: "frame-rate" }));
  const scale = panel.appendChild(
    h(
      "div.depth-scale",
      {},
      depth_range.map((depth) => h("small", {}, `${depth} m`)),
    ),
  );
  const names = cameras.map(({ name }) => name);
  const state = {
    camera: names.find((name) => name === options.get("camera")) ?? names[0],
    stereo: options.get("stereo") ?? "mono",
  };
  const chooser = select(
    "Camera",
    names.map((name) => [name, words(name)]),
    (camera) => change({ camera }),
  );
  const stereo = segmented("Stereo cameras", STEREO_MODES, (mode) => change({ stereo: mode }));
  let shown = [];
  let arrivals = [];

  function change(changes) {
    Object.assign(state, changes);
    const right = cameras.find(({ name, right_of }) => right_of && [name, right_of].includes(state.camera));
    shown = right && state.stereo !== "mono" ? [right.right_of, right.name] : [state.camera];
    [chooser.value, stereo.hidden, scale.hidden] = [state.camera, !right, state.camera !== "depth"];
    stereo.show(state.stereo);
    lookAt("cameras", shown);
    publish("camera view", state);
    draw();
  }

  function draw() {
    const pictures = shown.map((name) => latest[`picture/${name}`]);
    const whole = pictures.every(Boolean);
    drawPictures(
      canvas.getContext("2d"),
      whole ? pictures : [],
      whole && pictures.length === 2 && state.stereo === "anaglyph",
    );
  }

  function describe() {
    const { time, picture_times } = latest.now;
    const age = time - picture_times[shown[0]];
    arrivals = arrivals.filter((arrival) => arrival > performance.now() - 2000);
    const facts = [`${fixed(arrivals.length / 2)} frames/s`, age > 0.5 && `${duration(age)} old`];
    if (latest.setup.shows === "truth" && latest.setup.kind !== "watched") facts[0] = "Truth: rendered for this view";
    setText(caption, Number.isNaN(age) ? "Waiting for a picture" : facts.filter(Boolean).join(" · "));
  }

  tools.append(chooser, stereo);
  fitCanvas(canvas, draw);
  change({});
  on("camera", (camera) => change({ camera }));
  on("pictures", (arrival) => (arrivals.push(arrival), draw()));
  setInterval(describe, 500);
}
