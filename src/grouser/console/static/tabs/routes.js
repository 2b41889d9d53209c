// The pilot's candidate routes, side by side.

import { figures, h, onlyOnChange, setChildren } from "/dom.js";
import { ask, latest, on, publish } from "/feed.js";
import { duration, energy, measurement, metres, percent, place, words } from "/format.js";
import { editRoute } from "/map/draft.js";
import { candidateColor, letter } from "/routes.js";

const COMPARED = [
  ["Length", "length", metres],
  ["Energy", "energy", energy],
  ["Risk", "risk", percent],
];

function comparison(route, candidates) {
  const meter = ([label, key, format]) => {
    const values = candidates.map((one) => one[key]);
    const share = key === "risk" ? route.risk : route[key] / (Math.max(...values) || 1);
    const best = route[key] === Math.min(...values) && route[key] < Math.max(...values);
    return h(
      "div.meter",
      { style: { "--share": share } },
      h("small", {}, label),
      h(best ? "b.good" : "b", {}, format(route[key])),
    );
  };
  return h("div.meters", {}, COMPARED.map(meter));
}

function card(route, index, { candidates, chosen }) {
  const pick = h(
    "button.small",
    { onclick: () => ask("choose_route", { index }), "aria-label": `Pick route ${letter(index)}` },
    "Pick",
  );
  const edit = h(
    "button.small",
    { onclick: () => editRoute(route.points), "aria-label": `Edit route ${letter(index)}` },
    "Edit",
  );
  return h(
    index === chosen ? "div.route.chosen" : "div.route",
    {
      style: { "--ink": candidateColor(index) },
      onpointerenter: () => publish("highlight", index),
      onpointerleave: () => publish("highlight", null),
    },
    h(
      "div.row",
      {},
      h("i.badge", {}, letter(index)),
      h("b", {}, words(route.name)),
      h("span.spacer"),
      index === chosen && h("small", {}, "chosen"),
      latest.setup.kind === "guided" && h("span.row.command", {}, index !== chosen && pick, edit),
    ),
    comparison(route, candidates),
    h("small", {}, `${duration(route.time)} · ${percent(route.slip)} slip`),
  );
}

const key = (name, text) => h("span", {}, h("i", { class: name }), text);

export function routesPage() {
  const [goal, cards, solver] = [h("p"), h("div"), h("div")];
  const showGoal = onlyOnChange((point, manual) =>
    setChildren(
      goal,
      point
        ? ["Goal ", h("b", {}, place(point))]
        : h("span.dim", {}, "There is no goal. Click one on the map; further clicks make waypoints."),
      point && manual && h("span.dim", {}, ". Choose Supervised or Autonomous to set off."),
    ),
  );
  on("now", (now) => showGoal(now.goal, now.mode === "manual"));
  on("plan", (plan) => {
    publish("highlight", null);
    setChildren(
      cards,
      plan?.candidates.map((route, index) => card(route, index, plan)),
    );
  });
  on("resolution", (resolution) => {
    const measured = Object.entries(resolution?.measurements ?? {});
    if (measured.length)
      setChildren(solver, h("h3", {}, "The solver's last restart"), figures(measured.map(measurement)));
  });
  const legend = [
    key("coarse", "coarse route"),
    key("local", "local route"),
    key("doubtful", "doubtful"),
    key("blocked", "blocked"),
  ];
  return [goal, cards, solver, h("div.legend", {}, legend)];
}
