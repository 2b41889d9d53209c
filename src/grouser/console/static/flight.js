// The commands that the rover has not yet confirmed, each with when it lands.

import { h, onlyOnChange, setChildren } from "/dom.js";
import { on } from "/feed.js";
import { clock, duration } from "/format.js";

/** @param {CommandInFlight} command @param {Now} now */
export function whenItLands({ arrival }, { time, link }) {
  if (!link.contact && link.reason !== "a dropout") return "waits for a signal";
  if (arrival > time) return `lands at ${clock(arrival)}, in ${duration(arrival - time)}`;
  const confirmed = arrival + link.delay - time;
  return confirmed > 0 ? `due there; confirmed in ${duration(confirmed)}` : "not yet confirmed";
}

export function startFlight() {
  const list = document.getElementById("flight");
  const row = ([text, when]) => h("li", {}, h("b", {}, text), h("small", {}, when));
  const draw = onlyOnChange((rows) => setChildren(list, rows.map(row)));
  on("now", (now) =>
    draw(
      now.in_flight.map((one) => [one.text + (one.count > 1 ? ` (${one.count} commands)` : ""), whenItLands(one, now)]),
    ),
  );
}
