// One run with its decisions and events, or several side by side.

import { figures, h } from "/dom.js";
import { clock, degrees, energy, fixed, measurement, metres, percent, place, tone, words } from "/format.js";

const position = (point) => `${place(point)} m`;
/** @typedef {[label: string, key: string, format: (value: any) => string]} Result */
/** @type {Result} */
const TIME = ["Time", "sim_time", clock];
/** @type {Result[]} */
const ROVER_RESULTS = [
  ["Distance", "distance", metres],
  ["Energy", "energy", energy],
  ["Mean slip", "mean_slip", percent],
  ["Mean sinkage", "mean_sinkage", (depth) => `${fixed(1000 * depth, 1)} mm`],
  ["Collisions", "collisions", fixed],
  ["Position error", "position_error", (gap) => `${fixed(gap, 2)} m`],
  ["Ended at", "final_position", position],
];
const RESULTS = [TIME, ...ROVER_RESULTS];

/** A run that merely ended is "completed", even if it had a goal or tasks left. Only a success is green. */
export function outcomeChip({ outcome, success = undefined }) {
  const text = outcome === "completed" && success === false ? "fell short" : outcome;
  const ink = success === false && tone(text) === "good" ? "warn" : tone(text);
  return h("span.chip", { "data-tone": ink }, words(text ?? "outcome unknown"));
}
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
        outcomeChip({ outcome }),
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

export const logEntry = ({ time, kind, text, operator, undone = false }) =>
  h(
    "li",
    { "data-kind": kind, class: undone ? "undone" : null, title: operator },
    h("time", {}, clock(time)),
    h("span", {}, text),
  );

function eventList({ events, event_count }) {
  const cut =
    event_count > events.length &&
    h("p.dim", {}, `These are the last ${events.length} of ${event_count}. The export has them all.`);
  return [cut, events.length ? h("ol.log", {}, events.map(logEntry)) : h("p.dim", {}, "None.")];
}

/** Each rover's name and results. A summary from the first release is that of its one rover. */
const roversOf = ({ summary }) => Object.entries(summary.rovers ?? { rover: summary });

const section = ({ id }, name, content) =>
  h(
    "section",
    { id: name },
    h("div.row", {}, h("h3.spacer", {}, name), h("a", { href: `/export.csv?table=${name}&id=${id}` }, "CSV")),
    content,
  );

function table(header, rows) {
  const line = (tag) => (cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return h("table", {}, line("th")(header), rows.map(line("td")));
}

function roverTable(rovers) {
  const shown = ROVER_RESULTS.filter(([, key]) => rovers.some(([, results]) => results[key] != null));
  const row = ([name, results]) => [
    name,
    outcomeChip(results),
    ...shown.map(([, key, format]) => (results[key] == null ? "–" : format(results[key]))),
  ];
  return table(["Rover", "Outcome", ...shown.map(([label]) => label)], rovers.map(row));
}

function runResults(run) {
  const { reason, objects = {} } = run.summary;
  const rovers = roversOf(run);
  const shown = (rovers.length > 1 ? [TIME] : RESULTS).filter(([, key]) => run[key] != null);
  const ends = Object.entries(objects).map(([name, one]) => [name, position(one.final_position)]);
  return [
    figures(shown.map(([label, key, format]) => [label, format(run[key])])),
    reason && h("p.dim", {}, reason),
    rovers.length > 1 && section(run, "rovers", roverTable(rovers)),
    ends.length > 0 &&
      h("details", {}, h("summary", {}, `Objects: ${ends.length}`), table(["Object", "Ended at"], ends)),
  ];
}

export function story(run) {
  const { id, name, rover, planet, seed, driver, outcome, run_dir, decisions, has_report, opens_debrief } = run;
  const isOver = outcome !== "running";
  return [
    h(
      "div.row",
      {},
      h("h2", {}, `Run ${id}: ${name}`),
      outcomeChip(run),
      h("span.spacer"),
      has_report && h("a.button", { href: `/report?id=${id}` }, "Report"),
      isOver && opens_debrief && h("a.button", { href: `/?debrief=${id}` }, "Debrief"),
    ),
    !isOver &&
      h(
        "p.dim",
        {},
        "This run is going on. At an operator's address, only the operators' own orders are listed until it ends.",
      ),
    h("p.dim", {}, [started(run), driver, rover, words(planet), `seed ${seed}`].join(" · ")),
    runResults(run),
    h("div.columns", {}, section(run, "decisions", decisionList(decisions)), section(run, "events", eventList(run))),
    h(
      "small",
      {},
      `Its files are in ${run_dir}. To repeat it: `,
      h("code", {}, `grouser runs replay ${id}`),
      ". To scrub through it: ",
      h("code", {}, `grouser runs debrief ${id}`),
    ),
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
  const result =
    (columns) =>
    ([label, key, format]) =>
      columns.some((one) => one?.[key] != null) &&
      row(
        label,
        columns.map((one) => (one?.[key] == null ? "–" : [format(one[key]), change(one[key], columns[0]?.[key])])),
      );
  const title = (text) => h("tr", {}, h("th", { colspan: runs.length + 1 }, text));
  const fleets = runs.map((run) => new Map(roversOf(run)));
  const byRover = fleets.some((fleet) => fleet.size > 1);
  const roverRows = (name) => {
    const columns = fleets.map((fleet) => fleet.get(name));
    return [
      title(name),
      row(
        "Outcome",
        columns.map((one) => (one ? outcomeChip(one) : "–")),
      ),
      ROVER_RESULTS.map(result(columns)),
    ];
  };
  const keys = Object.entries(differences).map(([key, values]) =>
    row(
      key,
      values.map((value) => (value == null ? "–" : key.endsWith(")") ? value : JSON.stringify(value))),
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
      row("Outcome", runs.map(outcomeChip)),
      (byRover ? [TIME] : RESULTS).map(result(runs.map(({ summary }) => summary))),
      row(
        "Decisions",
        runs.map(({ decisions }) => String(decisions)),
      ),
      byRover && [...new Set(fleets.flatMap((fleet) => [...fleet.keys()]))].map(roverRows),
      title(keys.length ? "Scenario keys that differ" : "The scenarios, and the changes during the runs, are the same"),
      keys,
    ),
  ];
}
