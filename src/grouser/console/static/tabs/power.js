// The battery, the temperatures and the lamps, and the coming sunlight and link.

import { figures, h, onlyOnChange, setChildren, slider, svg } from "/dom.js";
import { ask, latest, on, onAny, tell } from "/feed.js";
import { duration, fixed, percent, words } from "/format.js";

const NEAR_LIMIT = 5; // K
const TICK = 6 * 3600; // s

function temperature({ name, field, limits }, power) {
  const margin = limits ? Math.min(power[field] - limits[0], limits[1] - power[field]) : Infinity;
  const range = limits ? `${fixed(limits[0])} to ${fixed(limits[1])} °C` : "";
  return [words(name), `${fixed(power[field], 1)} °C`, range, margin < 0 ? "bad" : margin < NEAR_LIMIT ? "warn" : null];
}

function battery() {
  const element = h("div", { id: "power-state" });
  const row = ([name, value, range, tone]) =>
    h("tr", {}, h("td", {}, name), h("td.number", { class: tone }, value), h("td.number.dim", {}, range));
  const draw = onlyOnChange((pairs, rows) => setChildren(element, figures(pairs), h("table", {}, rows.map(row))));
  onAny(["now", "tab"], () => {
    const { power } = latest.now.rover;
    if (latest.tab !== "Power" || power?.charge == null) return;
    const pairs = [
      ["Charge", `${fixed(100 * power.charge, 1)} %`],
      ["From the panels", `${fixed(power.generated, 1)} W`],
      ["All loads", `${fixed(power.load, 1)} W`],
    ];
    draw(
      pairs,
      latest.setup.rover.power.nodes.map((node) => temperature(node, power)),
    );
  });
  return element;
}

/** A bar of the coming day, and in words when it next changes. */
function outlookRow(title, { times }, shares, [present, absent], ink) {
  const change = shares.findIndex((share) => share >= 0.5 !== shares[0] >= 0.5);
  const span = duration((change < 0 ? times.at(-1) : times[change]) - latest.now.time);
  const text = `${shares[0] >= 0.5 ? present : absent} for ${change < 0 ? "over" : "about"} ${span}`;
  const cells = shares.map(
    (share, x) => share > 0 && svg("rect", { x, width: 1.05, height: 1, "fill-opacity": share }),
  );
  const bar = { class: "outlook", viewBox: `0 0 ${shares.length} 1`, preserveAspectRatio: "none", fill: ink };
  return [h("div.row", {}, h("span.spacer", {}, title), h("small", {}, text)), svg("svg", bar, cells)];
}

function outlook() {
  const element = h("div", { id: "outlook" });
  on("outlook", (coming) => {
    const ticks = Array.from({ length: 1 + Math.round((coming.times.at(-1) - coming.times[0]) / TICK) }, (_, index) =>
      h("small", {}, index ? `${(index * TICK) / 3600} h` : "now"),
    );
    setChildren(
      element,
      h("h3", { title: "From the ephemeris and the orbital map" }, "If it stays here"),
      outlookRow("Sunlight", coming, coming.sunlit, ["sunlit", "dark"], "var(--warn)"),
      outlookRow("Link", coming, coming.contact.map(Number), ["open", "closed"], "var(--accent)"),
      h("div.ticks", {}, ticks),
    );
  });
  return element;
}

function lampSlider(name) {
  const range = { min: 0, max: 1, step: 0.05, format: percent };
  const element = slider(words(name), range, (level) => tell("set_lamp", { name, level }));
  on("now", ({ rover }) => element.show(rover.lamps[name].level));
  return element;
}

function sleepButtons() {
  const button = (text, details) => h("button", { onclick: () => ask("hibernate", details()) }, text);
  return [
    h("h3", {}, "Hibernate"),
    h(
      "div.choices",
      {},
      button("For an hour", () => ({ until: latest.now.time + latest.now.link.delay + 3600 })),
      latest.setup.sun_moves && button("Until sunrise", () => ({ sunrise: true })),
    ),
  ];
}

export function powerPage() {
  const { rover, kind } = latest.setup;
  const lamps = Object.keys(latest.now.rover.lamps);
  const controls = [lamps.length > 0 && [h("h3", {}, "Lamps"), lamps.map(lampSlider)], rover.power && sleepButtons()];
  return [rover.power && battery(), outlook(), kind === "guided" && h("div.command", {}, controls)];
}
