// The scene's objects. Each shape is fetched once, and "bodies" lists those that are present, with their poses.

import { address, fetchJson, latest, on, publish } from "/feed.js";

const ROW = 8; // a shape's number, a position and a quaternion
const RETRY = 2000; // ms

const shapes = [];
let fetching = false;

async function fetchShapes() {
  if (fetching) return;
  fetching = true;
  try {
    shapes.push(...(await fetchJson(address("/shapes", { first: shapes.length }))));
  } catch {
    await new Promise((resolve) => setTimeout(resolve, RETRY)); // the page says so when the connection is lost
  }
  fetching = false;
  if (latest.connected) update();
}

function update() {
  const numbers = new Float64Array(latest.objects);
  const bodies = [];
  for (let start = 0; start < numbers.length; start += ROW) {
    const [number, ...pose] = numbers.subarray(start, start + ROW);
    if (number >= shapes.length) fetchShapes();
    else bodies.push({ number, shape: shapes[number], position: pose.slice(0, 3), orientation: pose.slice(3) });
  }
  publish("bodies", bodies);
}

const turnsLeft = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);

/** The corners of the convex hull of points [x, y], by Andrew's monotone chain. */
function hull(points) {
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [sorted, sorted.toReversed()].flatMap((side) => {
    const chain = [];
    for (const point of side) {
      while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  });
}

/** A body seen from above: its middle, and the outline of each convex piece. It is kept until the body moves. */
export function footprint({ shape, position, orientation }) {
  const pose = String([position, orientation]);
  if (shape.footprint?.pose === pose) return shape.footprint;
  const [w, x, y, z] = orientation;
  const rows = [
    [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
    [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
  ];
  const from = (origin) => (point) =>
    rows.map((row, axis) => origin[axis] + row[0] * point[0] + row[1] * point[1] + row[2] * point[2]);
  const middle = from(position)(shape.center);
  return (shape.footprint = { pose, middle, outlines: shape.pieces.map((piece) => hull(piece.map(from(middle)))) });
}

/** Whether a place [x, y] lies within a body's footprint. */
export const covers = (body, place) =>
  footprint(body).outlines.some((corners) =>
    corners.every((end, index) => turnsLeft(corners.at(index - 1), end, place)),
  );

publish("bodies", []);
on("objects", update);
