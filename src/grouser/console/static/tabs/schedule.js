// Tasks at sites: their order, how hard each leg between them is, and how far the rover says that it has got.

import { figures, h, iconButton, select, setChildren } from "/dom.js";
import { handOver } from "/driving.js";
import { ask, latest, on, publish } from "/feed.js";
import { duration, energy, fixed, metres, percent, tone } from "/format.js";

const STATE_TONES = { done: "good", "under way": "good", "on board": "plain", "in flight": "ghost" };

const left = () => latest.schedule.tasks.filter(({ state }) => state !== "done");

export async function addTask(position) {
  if (await ask("add_task", { position })) publish("tab", "Schedule");
}

function precedence(task) {
  const others = left().filter(({ name }) => name !== task.name);
  const after = task.after.filter((earlier) => others.some(({ name }) => name === earlier));
  const several = after.length > 1 ? [[after.join(", "), `after ${after.join(", ")}`]] : [];
  const choices = [["", "at any time"], ...several, ...others.map(({ name }) => [name, `after ${name}`])];
  const element = select(`When ${task.name} may be done`, choices, async (name) => {
    if (!(await ask("order_task", { name: task.name, after: name ? [name] : [] }))) element.value = after.join(", ");
  });
  element.value = after.join(", ");
  return element;
}

function timing({ arrival, wait, charge }) {
  if (arrival === null) return null;
  const facts = [wait > 0 && `waits ${duration(wait)}`, `begins at ${duration(arrival)}`];
  return h("small", {}, [...facts, charge !== null && `leaves ${percent(charge)} charge`].filter(Boolean).join(" · "));
}

function legFacts({ feasible, reason, length, time, energy: joules, obstacles, worst_slip, worst_sinkage }) {
  if (!feasible) return h("small.bad", {}, reason);
  const hazards = `${obstacles} obstacle${obstacles === 1 ? "" : "s"}`;
  return [
    h("small", {}, `${metres(length)} · ${duration(time)} · ${energy(joules)}`),
    h("small", {}, `${hazards} · slip to ${percent(worst_slip)} · sinks ${fixed(1000 * worst_sinkage)} mm`),
  ];
}

function taskCard(task, index) {
  const { name, state, leg } = task;
  const [names, isDone] = [left().map((one) => one.name), state === "done"];
  const at = names.indexOf(name);
  const button = (icon, verb, command, details, disabled = false) =>
    Object.assign(
      iconButton(icon, `${verb} ${name}`, () => ask(command, { name, ...details })),
      { disabled },
    );
  return h(
    "div.task",
    {},
    h(
      "div.row",
      {},
      h("i.badge", {}, String(index + 1)),
      h("b.spacer", { title: name }, name),
      button("up", "Move up", "move_task", { before: names[at - 1] }, at < 1),
      button("down", "Move down", "move_task", { before: names[at + 2] ?? null }, isDone || at === names.length - 1),
      button("close", "Remove", "remove_task", {}),
    ),
    h(
      "div.row.chips",
      {},
      h("span.chip.state", { "data-tone": STATE_TONES[state] ?? "plain" }, state ?? "not sent"),
      leg &&
        h("span.chip", { "data-tone": tone(leg.grade), title: `Difficulty ${percent(leg.difficulty)}` }, leg.grade),
    ),
    leg && [legFacts(leg), timing(leg)],
    !isDone &&
      h(
        "div.row",
        {},
        names.length > 1 && precedence(task),
        task.duration > 0 && h("small", {}, `${duration(task.duration)} at the site`),
      ),
  );
}

function totals({ length, time, wait, energy: joules, excess, faults }) {
  const verdict =
    excess > 0.005
      ? h("p.warn", {}, `This order costs ${percent(excess)} more than the best.`)
      : h("p.good", {}, "This is the best order.");
  return [
    figures([
      ["Length", metres(length)],
      ["Driving", duration(time + wait)],
      ["Energy", energy(joules)],
    ]),
    faults.length ? faults.map((fault) => h("p.bad", {}, fault)) : verdict,
  ];
}

async function carryOut() {
  if (await ask("carry_out", { names: latest.schedule.tasks.map(({ name }) => name) })) handOver("autonomous");
}

/** @param {Schedule} schedule */
function content(schedule) {
  const { tasks, busy, faults, is_sent, removed } = schedule;
  const isBegun = left().some(({ state }) => state);
  const empty = "There are no tasks. Click a site on the map, or type it on the Routes page, and choose Add task.";
  return [
    removed.length > 0 && h("p.warn", {}, `The rover still has ${removed.join(", ")}, by its last report.`),
    !tasks.length && h("p.dim", {}, empty),
    left().length > 0 && (busy ? h("p.dim", {}, "Surveying the legs…") : totals(schedule)),
    isBegun && !is_sent && h("p.warn", {}, "The rover has another list. Carry out sends this one."),
    tasks.map(taskCard),
    left().length > 0 &&
      h(
        "div.choices",
        {},
        h("button", { onclick: () => ask("propose_order") }, "Propose best order"),
        h("button.primary", { onclick: carryOut, disabled: busy || faults.length > 0 }, "Carry out"),
      ),
  ];
}

export function schedulePage() {
  const page = h("div.command");
  on("schedule", (schedule) => setChildren(page, content(schedule)));
  return page;
}
