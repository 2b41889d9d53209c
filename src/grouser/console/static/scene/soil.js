// The soil that has been moved near the rover: its ruts, pits and heaps.

import { THREE } from "/libraries/three.js";
import { inflate } from "/packed.js";

const FADE = 8; // nodes over which the relief dies out at the patch's edge
const MOST_PARTS = 32; // along the side of a cell of the ground's grid
const OVERLAP = 0.005; // of such a cell: without it, the sky shows through pinholes beside an undivided one
const TRACK_DEPTH = 0.002; // m from which lowered soil is as dark as a drawn track
const [TRACK_SHADE, HEAP_SHADE] = [0.62, 0.85];

export class SoilPatch {
  /** `nodes` x `nodes` depths in units of `unit`, `cell` apart, row by row from the south-west. */
  constructor({ west, south, cell, nodes, unit }, depths) {
    this.west = west;
    this.south = south;
    this.cell = cell;
    this.nodes = nodes;
    this.unit = unit;
    this.depths = depths;
  }

  /** From a message of the topic "soil". */
  static async unpack(message) {
    return new SoilPatch(message, await inflate(message.packed, Int16Array));
  }

  covers(x, y) {
    return this.#fromEdge((x - this.west) / this.cell, (y - this.south) / this.cell) > FADE / 2;
  }

  /** How far the ground is lowered. It is negative on a heap. */
  depth(x, y) {
    const [u, v] = [(x - this.west) / this.cell, (y - this.south) / this.cell];
    const share = Math.min(this.#fromEdge(u, v) / FADE, 1);
    if (!(share > 0)) return 0;
    const [column, row] = [Math.floor(u), Math.floor(v)];
    const along = (at) => THREE.MathUtils.lerp(this.depths[at], this.depths[at + 1], u - column);
    const first = row * this.nodes + column;
    return share * this.unit * THREE.MathUtils.lerp(along(first), along(first + this.nodes), v - row);
  }

  /** Whether any soil in a rectangle has been moved. */
  touches(west, south, east, north) {
    const left = Math.max(Math.floor((west - this.west) / this.cell), 0);
    const right = Math.min(Math.ceil((east - this.west) / this.cell), this.nodes - 1);
    const bottom = Math.max(Math.floor((south - this.south) / this.cell), 0);
    const top = Math.min(Math.ceil((north - this.south) / this.cell), this.nodes - 1);
    for (let row = bottom; row <= top; row++) {
      for (let column = left; column <= right; column++) if (this.depths[row * this.nodes + column]) return true;
    }
    return false;
  }

  #fromEdge(u, v) {
    return Math.min(u, v, this.nodes - 1 - u, this.nodes - 1 - v);
  }
}

/**
 * Divides the cells of the ground's grid in which soil has been moved, about as finely as the patch's nodes, and
 * returns their geometry. They are taken out of `coarse`, the grid's own geometry, which is measured from `origin`.
 */
export function refine(patch, { east, north }, coarse, origin) {
  const [faces, cells] = [coarse.index.array, []];
  const parts = (side) => THREE.MathUtils.clamp(Math.round(side / patch.cell), 1, MOST_PARTS);
  let kept = 0;
  for (let row = 0; row < north.length - 1; row++) {
    const [south, top] = [north[row] + origin.y, north[row + 1] + origin.y];
    for (let column = 0; column < east.length - 1; column++) {
      const first = row * east.length + column;
      const above = first + east.length;
      if (patch?.touches(east[column] + origin.x, south, east[column + 1] + origin.x, top)) {
        cells.push({ first, above, columns: parts(east[column + 1] - east[column]), rows: parts(top - south) });
      } else {
        faces[kept] = faces[kept + 3] = first;
        faces[kept + 1] = first + 1;
        faces[kept + 2] = faces[kept + 4] = above + 1;
        faces[kept + 5] = above;
        kept += 6;
      }
    }
  }
  coarse.index.needsUpdate = true;
  coarse.setDrawRange(0, kept);

  const [fine, fineFaces] = [new THREE.BufferGeometry(), []];
  const count = cells.reduce((sum, { columns, rows }) => sum + (columns + 1) * (rows + 1), 0);
  for (const [name, size] of Object.entries({ position: 3, normal: 3, uv: 2, color: 3 }))
    fine.setAttribute(name, new THREE.BufferAttribute(new Float32Array(size * count), size));
  let vertex = 0;
  for (const cell of cells) {
    for (let row = 0; row <= cell.rows; row++) {
      for (let column = 0; column <= cell.columns; column++, vertex++) {
        const u = THREE.MathUtils.lerp(-OVERLAP, 1 + OVERLAP, column / cell.columns);
        const v = THREE.MathUtils.lerp(-OVERLAP, 1 + OVERLAP, row / cell.rows);
        const undisturbed = (name, axis) => blend(coarse.attributes[name], axis, cell, u, v);
        setVertex(fine.attributes, vertex, patch, origin, undisturbed);
        const below = vertex - cell.columns - 1;
        if (row && column) fineFaces.push(below - 1, below, vertex, below - 1, vertex, vertex - 1);
      }
    }
  }
  return fine.setIndex(fineFaces);
}

function blend({ array, itemSize }, axis, { first, above }, u, v) {
  const { lerp } = THREE.MathUtils;
  const [low, high] = [first * itemSize + axis, above * itemSize + axis];
  return lerp(lerp(array[low], array[low + itemSize], u), lerp(array[high], array[high + itemSize], u), v);
}

/** `undisturbed(name, axis)` gives the grid's attributes at that place. */
function setVertex(attributes, vertex, patch, origin, undisturbed) {
  const { position, normal, uv, color } = attributes;
  const { lerp, clamp } = THREE.MathUtils;
  const [x, y, up] = [undisturbed("position", 0), undisturbed("position", 1), undisturbed("normal", 2)];
  const at = (east, north) => patch.depth(x + origin.x + east * patch.cell, y + origin.y + north * patch.cell);
  const depth = at(0, 0);
  const fallEast = undisturbed("normal", 0) / up + (at(0.5, 0) - at(-0.5, 0)) / patch.cell;
  const fallNorth = undisturbed("normal", 1) / up + (at(0, 0.5) - at(0, -0.5)) / patch.cell;
  const length = Math.hypot(fallEast, fallNorth, 1);
  const shade = lerp(1, depth > 0 ? TRACK_SHADE : HEAP_SHADE, clamp(Math.abs(depth) / TRACK_DEPTH, 0, 1));
  position.setXYZ(vertex, x, y, undisturbed("position", 2) - depth);
  normal.setXYZ(vertex, fallEast / length, fallNorth / length, 1 / length);
  uv.setXY(vertex, undisturbed("uv", 0), undisturbed("uv", 1));
  color.setXYZ(vertex, ...[0, 1, 2].map((channel) => shade * undisturbed("color", channel)));
}
