// The map's ground: tiles that are fetched as they come into view.

import { address } from "/feed.js";

const TILE = 256; // pixels
const [FINEST, COARSEST] = [-6, 12]; // a tile's pixel is 2 to this power metres wide
const MOST_KEPT = 300;
const MOST_LOADING = 3;

export class Tiles {
  #pictures = new Map();
  #revisions = new Map();
  #loading = 0;
  /** Of the ground. A tile of an older one is fetched again, and is drawn until the new one has come. */
  revision = 0;

  constructor(layer, onLoad) {
    this.layer = layer;
    this.onLoad = onLoad;
  }

  /** Until a tile has come, a part of a coarser one stands in for it. */
  draw(context, view) {
    const level = Math.min(Math.max(Math.round(-Math.log2(view.scale)), FINEST), COARSEST);
    const side = TILE * 2 ** level;
    const [[west, north], [east, south]] = [view.toWorld([0, 0]), view.toWorld([view.width, view.height])];
    for (let row = Math.floor(south / side); row * side < north; row++) {
      for (let column = Math.floor(west / side); column * side < east; column++) {
        const [left, top] = view.toScreen([column * side, (row + 1) * side]).map(Math.round);
        const [right, bottom] = view.toScreen([(column + 1) * side, row * side]).map(Math.round);
        const part = this.#best(level, column, row);
        if (part) context.drawImage(...part, left, top, right - left, bottom - top);
      }
    }
  }

  #best(level, column, row) {
    this.#fetch(level, column, row);
    for (let up = 0; up < 4; up++) {
      const share = 2 ** -up;
      const [x, y] = [Math.floor(column * share), Math.floor(row * share)];
      const picture = this.#pictures.get(`${level + up} ${x} ${y}`);
      if (picture?.naturalWidth && picture.complete) {
        return [
          picture,
          ...[column * share - x, 1 - share - (row * share - y), share, share].map((part) => part * TILE),
        ];
      }
    }
    return null;
  }

  #fetch(level, column, row) {
    const key = `${level} ${column} ${row}`;
    const { layer, revision } = this;
    if (this.#revisions.get(key) === revision || this.#loading >= MOST_LOADING) return;
    const picture = new Image();
    this.#loading++;
    picture.onload = picture.onerror = () => {
      this.#loading--;
      if (this.#revisions.get(key) === revision) this.#pictures.set(key, picture);
      this.onLoad();
    };
    picture.src = address("/tile", { layer, level, column, row, revision });
    this.#revisions.set(key, revision);
    if (this.#revisions.size <= MOST_KEPT) return;
    const oldest = this.#revisions.keys().next().value;
    for (const kept of [this.#revisions, this.#pictures]) kept.delete(oldest);
  }
}
