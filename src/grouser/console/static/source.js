// The label that says where a view's picture of the world comes from.

import { h } from "/dom.js";
import { latest } from "/feed.js";
import { significant } from "/format.js";

export function sourceText() {
  const { shows, map_resolution } = latest.setup;
  if (shows === "truth") return "Truth";
  const pose = shows === "estimate" ? "Rover's estimate" : "True pose, as the rover has no estimate";
  return `${pose} · orbital map, ${significant(map_resolution)} m cells`;
}

export function sourceLabel() {
  const isTrue = latest.setup.shows === "truth";
  const title = isTrue
    ? "The simulator's own state, which no operator could know"
    : "Only what has arrived by radio. Objects and moved soil near the rover stand in for what its pictures show.";
  return h("small.source", { "data-tone": latest.setup.shows === "estimate" ? "plain" : "warn", title }, sourceText());
}
