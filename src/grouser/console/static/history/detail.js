// One run with its decisions and events, or several side by side.

import { figures, h } from "/dom.js";
import { clock, degrees, energy, fixed, measurement, metres, percent, place, tone, words } from "/format.js";

const RESULTS = [
  ["Time", "sim_time", clock],
  ["Distance", "distance", metres],
  ["Energy", "energy", energy],
  ["Mean slip", "mean_slip", percent],
  ["Mean sinkage", "mean_sinkage", (depth) => `${fixed(1000 * depth, 1)} mm`],
  ["Collisions", "collisions", fixed],
  ["Position error", "position_error", (gap) => `${fixed(gap, 2)} m`],
];

export const outcomeChip = (outcome) =>
  h("span.chip", { "data-tone": tone(outcome) }, words(outcome ?? "outcome unknown"));
export const started = (run) =>
  new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const listed = (measurements) =>
  Object.entries(measurements)
    .map((pair) => measurement(pair).join(" "))
    .join(" · ");

function particulars({ goal, angles }) {
  if (goal) return ` at ${place(goal)}`;
  return angles
    ? ` from ${Object.entries(angles)
        .map(([name, angle]) => `${name} ${degrees(angle)}`)
        .join(", ")}`
    : "";
}

function decision({
  id,
  time,
  kind,
  question,
  measurements,
  choice,
  detail,
  operator,
  note,
  outcome,
  aftermath,
  undone,
  has_picture,
}) {
  return h(
    "div.decision",
    {},
    h("time", {}, clock(time)),
    h(
      "div",
      {},
      h(
        "div.row",
        {},
        h("b", {}, words(choice)),
        h("span.dim.spacer", {}, `${particulars(detail)} by ${operator}`),
        undone && h("span.chip", { "data-tone": "ghost" }, "Undone"),
        outcomeChip(outcome),
      ),
      h("p", {}, question),
      note && h("p", {}, h("q", {}, note)),
      kind !== "approval" && h("small", {}, listed(measurements)),
      kind !== "approval" && outcome && h("small", {}, `Then: ${listed(aftermath)}`),
    ),
    has_picture &&
      h(
        "a",
        { href: `/decision.jpg?id=${id}`, target: "_blank" },
        h("img", { src: `/decision.jpg?id=${id}`, alt: "What the rover saw", loading: "lazy" }),
      ),
  );
}

function decisionList(decisions) {
  const routine = decisions.filter(({ choice, outcome }) => choice === "approve" && tone(outcome) !== "bad");
  const others = decisions.filter((one) => !routine.includes(one));
  return [
    others.map(decision),
    routine.length > 0 &&
      h("details", {}, h("summary", {}, `Segments approved: ${routine.length}`), routine.map(decision)),
    !decisions.length && h("p.dim", {}, "Nothing was asked or chosen in this run."),
  ];
}

function eventList({ events, event_count }) {
  const entry = ({ time, kind, text, operator, undone }) =>
    h(
      "li",
      { "data-kind": kind, class: undone ? "undone" : null, title: operator },
      h("time", {}, clock(time)),
      h("span", {}, text),
    );
  const cut =
    event_count > events.length &&
    h("p.dim", {}, `These are the last ${events.length} of ${event_count}. The export has them all.`);
  return [cut, events.length ? h("ol.log", {}, events.map(entry)) : h("p.dim", {}, "None.")];
}

export function story(run) {
  const { id, name, rover, planet, seed, driver, outcome, run_dir, decisions } = run;
  const section = (table, content) =>
    h(
      "section",
      { id: table },
      h("div.row", {}, h("h3.spacer", {}, table), h("a", { href: `/export.csv?table=${table}&id=${id}` }, "CSV")),
      content,
    );
  return [
    h("div.row", {}, h("h2", {}, `Run ${id}: ${name}`), outcomeChip(outcome)),
    h("p.dim", {}, [started(run), driver, rover, words(planet), `seed ${seed}`].join(" · ")),
    figures(RESULTS.filter(([, key]) => run[key] != null).map(([label, key, format]) => [label, format(run[key])])),
    h("div.columns", {}, section("decisions", decisionList(decisions)), section("events", eventList(run))),
    h("small", {}, `Its files are in ${run_dir}. To repeat it: `, h("code", {}, `grouser runs replay ${id}`)),
  ];
}

export function comparison({ runs, differences }) {
  const row = (label, cells) =>
    h(
      "tr",
      {},
      h("td.dim", {}, label),
      cells.map((cell) => h("td", {}, cell)),
    );
  const change = (value, first) =>
    first > 0 && value !== first && h("small", {}, ` ${value > first ? "+" : ""}${percent(value / first - 1)}`);
  const result = ([label, key, format]) =>
    row(
      label,
      runs.map((run) => (run[key] == null ? "–" : [format(run[key]), change(run[key], runs[0][key])])),
    );
  const keys = Object.entries(differences).map(([key, values]) =>
    row(
      key,
      values.map((value) => (value == null ? "–" : JSON.stringify(value))),
    ),
  );
  return [
    h("h2", {}, "Comparison"),
    h(
      "table",
      {},
      h(
        "tr",
        {},
        h("th"),
        runs.map(({ id }) => h("th", {}, `Run ${id}`)),
      ),
      row(
        "Driver",
        runs.map(({ driver }) => driver),
      ),
      row(
        "Outcome",
        runs.map(({ outcome }) => outcomeChip(outcome)),
      ),
      RESULTS.map(result),
      row(
        "Decisions",
        runs.map(({ decisions }) => String(decisions)),
      ),
      h(
        "tr",
        {},
        h("th", { colspan: runs.length + 1 }, keys.length ? "Scenario keys that differ" : "The scenarios are the same"),
      ),
      keys,
    ),
  ];
}
