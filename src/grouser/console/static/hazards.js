// The pilot's hazard map as a picture, for the map and for the 3D view. It is published as "hazards".

import { latest, on, publish } from "/feed.js";
import { inflate } from "/packed.js";

/** Red, green, blue and opacity of a cell that is unknown, free, doubtful or blocked. */
const COLORS = [
  [0, 0, 0, 0],
  [61, 220, 151, 26],
  [255, 176, 32, 150],
  [255, 70, 80, 170],
];

async function unpack({ packed, columns, origin, cell }) {
  const cells = await inflate(packed, Uint8Array);
  const pixels = new ImageData(columns, cells.length / columns);
  cells.forEach((kind, index) => kind && pixels.data.set(COLORS[kind], 4 * index));
  const picture = new OffscreenCanvas(pixels.width, pixels.height); // its first row is the southernmost
  picture.getContext("2d").putImageData(pixels, 0, 0);
  return { picture, origin, size: [cell * pixels.width, cell * pixels.height] };
}

on("plan", async (plan) => {
  const hazards = plan?.hazards ? await unpack(plan.hazards) : null;
  if (plan === latest.plan) publish("hazards", hazards);
});
