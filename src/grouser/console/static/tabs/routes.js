// The pilot's candidate routes, side by side.

import { figures, h, onlyOnChange, setChildren } from "/dom.js";
import { ask, latest, on, onAny, publish } from "/feed.js";
import { numberField, numbersIn } from "/fields.js";
import { duration, energy, measurement, metres, percent, place, words } from "/format.js";
import { editRoute, sendDraft, setDraft } from "/map/draft.js";
import { candidateColor, currentPlan, letter } from "/routes.js";
import { addTask } from "/tabs/schedule.js";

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

function card(route, index, { candidates, chosen, time }, picked) {
  const { name } = route;
  const button = (text, onclick) => h("button.small", { onclick, "aria-label": `${text} route ${letter(name)}` }, text);
  const state =
    picked === name && index !== chosen
      ? "picked, in flight"
      : index === chosen && (picked ?? name) === name && "chosen";
  return h(
    state ? "div.route.chosen" : "div.route",
    {
      style: { "--ink": candidateColor(name) },
      onpointerenter: () => publish("highlight", index),
      onpointerleave: () => publish("highlight", null),
    },
    h(
      "div.row",
      {},
      h("i.badge", {}, letter(name)),
      h("b.spacer", {}, words(name)),
      state && h("small", {}, state),
      latest.setup.kind === "guided" &&
        h(
          "span.row.command",
          {},
          !state && button("Pick", () => ask("choose_route", { index, plan: time })),
          button("Edit", () => editRoute(route.points)),
        ),
    ),
    comparison(route, candidates),
    h("small", {}, `${duration(route.time)} · ${percent(route.slip)} slip`),
  );
}

/** For the keyboard, and for a place that is known by its figures. */
function placeForm() {
  const fields = [numberField("East, m"), numberField("North, m")];
  const withPlace = (use) => () => {
    const point = numbersIn(fields);
    if (point) use(point);
  };
  const send = withPlace((point) => (setDraft([point]), sendDraft(false)));
  for (const field of fields) {
    field.placeholder = field.getAttribute("aria-label");
    field.addEventListener("keydown", ({ key }) => key === "Enter" && send());
  }
  return h(
    "div.row.command",
    {},
    fields,
    h("button", { onclick: send, "aria-label": "Go to this place" }, "Go"),
    h("button", { onclick: withPlace(addTask), "aria-label": "Add this place as a task" }, "Task"),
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
        : h("span.dim", {}, "There is no goal. Type one, or click it on the map; further clicks make waypoints."),
      point && manual && h("span.dim", {}, ". Choose Supervised or Autonomous to set off."),
    ),
  );
  on("now", (now) => showGoal(now.goal, now.mode === "manual"));
  const showPlan = onlyOnChange((_, isStale, picked) => {
    const plan = currentPlan();
    publish("highlight", null);
    setChildren(
      cards,
      isStale && h("p.dim", {}, "The routes to this goal have yet to arrive."),
      plan?.candidates.map((route, index) => card(route, index, plan, picked)),
    );
  });
  onAny(["plan", "now"], () =>
    showPlan(latest.plan?.time, Boolean(latest.now.goal) && !currentPlan(), latest.now.picked),
  );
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
  return [goal, latest.setup.kind === "guided" && placeForm(), cards, solver, h("div.legend", {}, legend)];
}
