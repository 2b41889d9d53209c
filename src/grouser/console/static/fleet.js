// The strip of the guided rovers, by which one operator goes from one to another.

import { h, onlyOnChange, setChildren } from "/dom.js";
import { latest, on } from "/feed.js";
import { tone, words } from "/format.js";
import { stop } from "/stop.js";

export function startFleet() {
  const { guided = [], rover, kind } = latest.setup;
  const strip = document.getElementById("fleet");
  if (guided.length < 2) return;
  const links = h("span.row");
  const link = ({ name, activity }) =>
    h(
      "a.button",
      { href: `/?${new URLSearchParams({ rover: name })}`, "aria-current": name === rover.key ? "page" : null },
      h("b", {}, name),
      activity && h("span.chip", { "data-tone": tone(activity) }, words(activity)),
    );
  const draw = onlyOnChange((fleet) => setChildren(links, fleet.map(link)));
  draw(guided.map((name) => ({ name })));
  on("fleet", draw);
  const stopAll = kind === "guided" && h("button.stop", { onclick: () => stop("stop_all") }, "Stop all");
  setChildren(strip, links, h("span.spacer"), stopAll).hidden = false;
}
