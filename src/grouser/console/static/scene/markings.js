// Routes, places, wheel tracks and hazards, draped over the terrain.

import { latest } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { gap, lines, places, track } from "/routes.js";
import { gridFaces } from "/scene/meshes.js";

// In the rover's radii.
const STEP = 0.2;
const LIFT = 0.03;
const REACH = 70; // beyond which nothing is draped
const THINNEST = 0.004; // half a line's width over its distance, so that a far one can still be seen
const HAZARD_NODES = 64;

/** Points at even distances along a line, as far as it is near `centre`. Each piece is a list of its own. */
function resampled(points, step, centre, reach) {
  const pieces = [[]];
  let ahead = 0;
  points.slice(1).forEach((end, index) => {
    const [start, length] = [points[index], gap(points[index], end)];
    while (ahead < length) {
      const point = start.map((value, axis) => value + ((end[axis] - value) * ahead) / length);
      const beyond = gap(point, centre) - reach;
      if (beyond < 0) pieces.at(-1).push(point);
      else if (pieces.at(-1).length) pieces.push([]);
      ahead += Math.max(step, beyond);
    }
    ahead -= length;
  });
  if (pieces.at(-1).length) pieces.at(-1).push(points.at(-1));
  return pieces;
}

export class Markings extends THREE.Group {
  #materials = new Map();
  #hazards = null;

  constructor(terrain) {
    super();
    this.terrain = terrain;
    this.radius = terrain.radius;
  }

  redraw() {
    for (const mesh of /** @type {import("three").Mesh[]} */ (this.children)) mesh.geometry.dispose();
    this.clear();
    this.position.copy(this.terrain.position);
    this.#drawHazards();
    const { wheels } = latest.setup.rover;
    const sides = new Map(wheels.map(({ center, width }) => [center[1].toFixed(2), width]));
    for (const [side, width] of sides)
      this.#ribbon(track(), { color: "#000", opacity: 0.28, width, offset: Number(side), isRut: true });
    if (!wheels.length) this.#ribbon(track(), { color: "#fff", opacity: 0.3, width: 0.1 * this.radius });
    for (const { points, color, weight, dashed } of lines())
      this.#ribbon(points, { color, width: 0.024 * weight * this.radius, dashed });
    places().forEach((place) => this.#mark(place));
  }

  #material(color, opacity = 0.92) {
    const key = `${color} ${opacity}`;
    const looks = { color, opacity, transparent: true, depthWrite: false, side: THREE.DoubleSide, toneMapped: false };
    if (!this.#materials.has(key)) this.#materials.set(key, new THREE.MeshBasicMaterial(looks));
    return this.#materials.get(key);
  }

  #onGround(x, y) {
    return [x - this.position.x, y - this.position.y, this.terrain.height(x, y) + LIFT * this.radius - this.position.z];
  }

  #add(corners, faces, material) {
    const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(corners, 3));
    this.add(Object.assign(new THREE.Mesh(geometry.setIndex(faces), material), { renderOrder: this.children.length }));
    return geometry;
  }

  /** A rut is left out where the terrain has the real one. */
  #ribbon(line, { color, opacity = undefined, width, offset = 0, dashed = false, isRut = false }) {
    const [corners, faces] = [[], []];
    for (const points of resampled(line, STEP * this.radius, [this.position.x, this.position.y], REACH * this.radius)) {
      points.forEach(([x, y], index) => {
        const [[x0, y0], [x1, y1]] = [points[Math.max(index - 2, 0)], points[index + 2] ?? points.at(-1)];
        const heading = Math.atan2(y1 - y0, x1 - x0);
        const first = corners.length / 3;
        const half = Math.max(width / 2, offset ? 0 : THINNEST * gap([x, y], [this.position.x, this.position.y]));
        for (const aside of [offset - half, offset + half]) {
          corners.push(...this.#onGround(x - aside * Math.sin(heading), y + aside * Math.cos(heading)));
        }
        if (index && !(dashed && index % 4 < 2) && !(isRut && this.terrain.showsSoilAt(x, y)))
          faces.push(first - 2, first, first + 1, first - 2, first + 1, first - 1);
      });
    }
    this.#add(corners, faces, this.#material(color, opacity));
  }

  #mark({ position: [x, y], color, radius }) {
    const reach = radius ?? 0.6 * this.radius;
    const ring = Array.from({ length: 49 }, (_, index) => (index * Math.PI) / 24).map((angle) => [
      x + reach * Math.cos(angle),
      y + reach * Math.sin(angle),
    ]);
    this.#ribbon(ring, { color, width: 0.06 * this.radius });
    if (radius) return;
    const [height, thickness] = [
      3 * this.radius,
      0.03 * this.radius + 0.002 * gap([x, y], [this.position.x, this.position.y]),
    ];
    const [east, north, up] = this.#onGround(x, y);
    const beacon = new THREE.CylinderGeometry(thickness, thickness, height, 8)
      .rotateX(Math.PI / 2)
      .translate(0, 0, height / 2);
    this.add(new THREE.Mesh(beacon.translate(east, north, up), this.#material(color, 0.75)));
  }

  #drawHazards() {
    const { hazards } = latest;
    if (hazards !== this.#hazards?.source) {
      this.#hazards?.material.map.dispose();
      const map =
        hazards &&
        Object.assign(new THREE.CanvasTexture(hazards.picture), { flipY: false, colorSpace: THREE.SRGBColorSpace });
      const material = this.#material("#ffffff", 0.55);
      this.#hazards = hazards ? { source: hazards, material: Object.assign(material, { map }) } : null;
    }
    if (!hazards) return;
    const shares = Array.from({ length: HAZARD_NODES }, (_, index) => index / (HAZARD_NODES - 1));
    const uvs = shares.flatMap((v) => shares.map((u) => [u, v]));
    const corners = uvs.flatMap(([u, v]) =>
      this.#onGround(hazards.origin[0] + u * hazards.size[0], hazards.origin[1] + v * hazards.size[1]),
    );
    this.#add(corners, gridFaces(HAZARD_NODES, HAZARD_NODES), this.#hazards.material).setAttribute(
      "uv",
      new THREE.Float32BufferAttribute(uvs.flat(), 2),
    );
  }
}
