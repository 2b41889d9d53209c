// What happened in a finished run, in order: decisions with their pictures, faults, and the log's events.

import { h, onlyOnChange } from "/dom.js";
import { latest, on, tell } from "/feed.js";
import { clock, tone, words } from "/format.js";
import { outcomeChip } from "/history/detail.js";

export const seek = (time) => tell("seek", { time });

/** Each has a `time`, the `lane` of the timeline that it is in, a `kind` and a `text`. */
export function moments() {
  const { events, decisions, faults } = latest.timeline;
  const isFleet = latest.setup.guided.length > 1;
  const fault = ({ time, end_time, rover, target, kind }) => {
    const text = `${isFleet ? `${rover}: ` : ""}${target}: ${kind}`;
    return { time, until: end_time ?? latest.timeline.end, lane: "Faults", kind: "mishap", text };
  };
  const decision = (one) => ({ ...one, lane: "Decisions", kind: "decision", text: words(one.choice) });
  const event = (one) => ({ ...one, lane: ["mishap", "finding"].includes(one.kind) ? "Faults" : "Log" });
  const isTold = ({ kind }) => !["decision", "checkpoint"].includes(kind);
  return [...faults.map(fault), ...decisions.map(decision), ...events.filter(isTold).map(event)].sort(
    (one, other) => one.time - other.time,
  );
}

function details({ id, question, outcome, note, operator, undone, has_picture }) {
  return [
    ` by ${operator}${undone ? ", and undone" : ""} → `,
    h("span", { class: tone(outcome) }, outcome ?? "outcome unknown"),
    h("small", {}, question),
    note && h("q", {}, note),
    has_picture && h("img.snapshot", { src: `/decision.jpg?id=${id}`, alt: "What the rover saw", loading: "lazy" }),
  ];
}

export function momentsPage() {
  const all = moments();
  const row = (moment) =>
    h(
      "li",
      { "data-kind": moment.kind, title: moment.operator },
      h("button.small", { onclick: () => seek(moment.time), "aria-label": `Go to ${moment.text}` }, clock(moment.time)),
      h("div", {}, h("span", {}, moment.text), moment.lane === "Decisions" && details(moment)),
    );
  const rows = all.map(row);
  const mark = onlyOnChange((newest) => {
    rows.forEach((one, index) => one.classList.toggle("passed", index <= newest));
    rows[newest]?.scrollIntoView({ block: "nearest" });
  });
  on("now", ({ target }) => mark(all.findLastIndex(({ time }) => time <= target + 1e-6)));
  const { reason } = latest.timeline;
  return [
    h("div.row", {}, h("b.spacer", {}, `Run ${latest.setup.run}`), outcomeChip(latest.timeline)),
    reason && h("p.dim", {}, words(reason)),
    rows.length ? h("ol.log.moments", {}, rows) : h("p.dim", {}, "Nothing was asked, ordered or broken in this run."),
  ];
}
