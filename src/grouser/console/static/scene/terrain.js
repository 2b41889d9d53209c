// The ground round the rover, with its rocks and its moved soil. It is fetched again when the rover has moved on.

import { address, fetchJson, latest } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { decode } from "/packed.js";
import { gridFaces, setGeometry, unpackGeometry } from "/scene/meshes.js";
import { SoilPatch, refine } from "/scene/soil.js";

const RECENTRE = 3; // the rover's radii that it may move before the ground is fetched again
const GRAIN_SIZE = 6; // the rover's radii that the soil's texture spans
const ORBITAL_TINT = [0.5, 0.62, 0.9]; // of ground that the rover has not mapped
const FARTHEST = 100; // the rover's radii to which a ray is followed
const PAUSE = 500; // ms between two fetches

/** Noise that tiles, in octaves, so that the eye can tell that the ground moves. */
function grain(size = 256) {
  const shade = new Float32Array(size * size).fill(0.86);
  for (const [cells, strength] of [
    [8, 0.05],
    [32, 0.07],
    [128, 0.12],
    [256, 0.14],
  ]) {
    const knots = Float32Array.from({ length: cells * cells }, () => Math.random() - 0.5);
    const knot = (column, row) => knots[(row % cells) * cells + (column % cells)];
    shade.forEach((_, index) => {
      const [u, v] = [((index % size) * cells) / size, (Math.floor(index / size) * cells) / size];
      const [column, row] = [Math.floor(u), Math.floor(v)];
      const along = (line) => THREE.MathUtils.lerp(knot(column, line), knot(column + 1, line), u - column);
      shade[index] += 2 * strength * THREE.MathUtils.lerp(along(row), along(row + 1), v - row);
    });
  }
  const pixels = Uint8ClampedArray.from({ length: 4 * shade.length }, (_, index) => 255 * shade[index >> 2]);
  return Object.assign(new THREE.DataTexture(pixels, size, size), {
    wrapS: THREE.RepeatWrapping,
    wrapT: THREE.RepeatWrapping,
    magFilter: THREE.LinearFilter,
    minFilter: THREE.LinearMipmapLinearFilter,
    generateMipmaps: true,
    needsUpdate: true,
  });
}

/** The cell of a rising list that a value lies in, and how far along it. */
function locate(knots, value) {
  let [low, high] = [0, knots.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (knots[middle] <= value) low = middle;
    else high = middle;
  }
  return [low, THREE.MathUtils.clamp((value - knots[low]) / (knots[high] - knots[low] || 1), 0, 1)];
}

export class Terrain extends THREE.Group {
  #grid = null;
  #busy = false;
  #stale = false;
  #place = null;
  #patch = null;
  #newestSoil = null;

  constructor(soilColor, radius, onChange) {
    super();
    this.radius = radius;
    this.onChange = onChange;
    const color = new THREE.Color(...soilColor);
    const material = new THREE.MeshLambertMaterial({ color, map: grain(), vertexColors: true });
    this.soil = new THREE.Mesh(undefined, material);
    this.moved = new THREE.Mesh(undefined, material);
    this.solids = new THREE.Mesh(undefined, new THREE.MeshLambertMaterial({ vertexColors: true, flatShading: true }));
    this.soil.receiveShadow = this.solids.castShadow = true;
    this.moved.receiveShadow = this.moved.castShadow = true;
    this.add(this.soil, this.moved, this.solids);
  }

  get ready() {
    return Boolean(this.#grid);
  }

  /** Fetches it again, because a rock has come loose or the pilot has mapped more. */
  refresh() {
    this.#stale = true;
    if (this.#place) this.follow(this.#place).catch(() => {});
  }

  async follow([x, y]) {
    const near = this.ready && Math.hypot(x - this.position.x, y - this.position.y) < RECENTRE * this.radius;
    this.#place = [x, y];
    if (this.#busy || (near && !this.#stale)) return;
    [this.#busy, this.#stale] = [true, false];
    try {
      this.#build(await fetchJson(address("/surroundings", { x, y })));
      this.onChange();
    } finally {
      setTimeout(() => {
        this.#busy = false;
        if (this.#stale) this.refresh();
      }, PAUSE);
    }
  }

  /** Takes a message of the topic "soil", which is null where none has been moved. */
  async setSoil(message) {
    this.#newestSoil = message;
    const patch = message && (await SoilPatch.unpack(message));
    if (message !== this.#newestSoil) return;
    this.#patch = patch;
    if (this.ready) this.#moveSoil();
    this.onChange();
  }

  showsSoilAt(x, y) {
    return Boolean(this.#patch?.covers(x, y));
  }

  height(x, y) {
    const { east, north, heights } = this.#grid;
    const [[column, u], [row, v]] = [locate(east, x - this.position.x), locate(north, y - this.position.y)];
    const along = (line) =>
      THREE.MathUtils.lerp(heights[line * east.length + column], heights[line * east.length + column + 1], u);
    return this.position.z + THREE.MathUtils.lerp(along(row), along(row + 1), v) - (this.#patch?.depth(x, y) ?? 0);
  }

  /** The `distance` and the `place` [x, y] at which a ray meets the ground, if it does. @param {import("three").Ray} ray */
  meet(ray) {
    const point = new THREE.Vector3();
    for (let distance = 0; distance < FARTHEST * this.radius; ) {
      const above = ray.at(distance, point).z - this.height(point.x, point.y);
      if (above < 0.005) return { distance, place: [point.x, point.y] };
      distance += Math.max(above, 0.01 * distance);
    }
    return null;
  }

  #moveSoil() {
    setGeometry(this.moved, refine(this.#patch, this.#grid, this.soil.geometry, this.position));
  }

  #build({ origin, east, north, heights: packed, mapped, solids }) {
    const heights = decode(packed, Float32Array);
    const [points, uvs] = [new Float32Array(3 * heights.length), new Float32Array(2 * heights.length)];
    const tint = (isMapped) => (isMapped || latest.setup.shows === "truth" ? [1, 1, 1] : ORBITAL_TINT);
    const span = GRAIN_SIZE * this.radius;
    heights.forEach((height, index) => {
      const [x, y] = [east[index % east.length], north[Math.floor(index / east.length)]];
      points.set([x, y, height], 3 * index);
      uvs.set([(x + (origin[0] % span)) / span, (y + (origin[1] % span)) / span], 2 * index);
    });
    const geometry = new THREE.BufferGeometry()
      .setAttribute("position", new THREE.BufferAttribute(points, 3))
      .setAttribute("uv", new THREE.BufferAttribute(uvs, 2))
      .setAttribute("color", new THREE.Float32BufferAttribute(Array.from(decode(mapped, Uint8Array), tint).flat(), 3))
      .setIndex(gridFaces(east.length, north.length));
    geometry.computeVertexNormals();
    setGeometry(this.soil, geometry);
    setGeometry(this.solids, unpackGeometry(solids));
    this.position.fromArray(origin);
    this.#grid = { east, north, heights };
    this.#moveSoil();
  }
}
