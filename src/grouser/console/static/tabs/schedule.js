// Tasks at sites: their order, and how hard each leg between them is.

import { figures, h, iconButton, onlyOnChange, select, setChildren } from "/dom.js";
import { handOver } from "/driving.js";
import { ask, latest, on, publish } from "/feed.js";
import { duration, energy, fixed, metres, percent, tone } from "/format.js";

const tasks = () => latest.schedule?.tasks ?? [];
const score = (list, propose = false) => ask("schedule", { tasks: list, propose });

export function addTask(position) {
  const name = Array.from({ length: 99 }, (_, index) => `Site ${index + 1}`).find(
    (one) => !tasks().some((task) => task.name === one),
  );
  score([...tasks(), { name, position }], true);
  publish("tab", "Schedule");
}

function move(index, by) {
  score(
    tasks()
      .toSpliced(index, 1)
      .toSpliced(index + by, 0, tasks()[index]),
  );
}

function remove({ name }) {
  const others = tasks().filter((task) => task.name !== name);
  score(others.map((task) => ({ ...task, after: task.after.filter((earlier) => earlier !== name) })));
}

function precedence(task, index) {
  const others = tasks().filter(({ name }) => name !== task.name);
  const several = task.after.length > 1 ? [[task.after.join(", "), `after ${task.after.join(", ")}`]] : [];
  const choices = [["", "at any time"], ...several, ...others.map(({ name }) => [name, `after ${name}`])];
  const element = select(`When ${task.name} may be done`, choices, (name) =>
    score(tasks().with(index, { ...task, after: name ? [name] : [] })),
  );
  element.value = task.after.join(", ");
  return element;
}

function timing({ arrival, wait, charge }) {
  if (arrival === null) return null;
  const facts = [wait > 0 && `waits ${duration(wait)}`, `begins at ${duration(arrival)}`];
  return h("small", {}, [...facts, charge !== null && `leaves ${percent(charge)} charge`].filter(Boolean).join(" · "));
}

function legFacts({ feasible, reason, length, time, energy: joules, obstacles, worst_slip, worst_sinkage }) {
  if (!feasible) return h("small.bad", {}, reason);
  return [
    h("small", {}, `${metres(length)} · ${duration(time)} · ${energy(joules)}`),
    h(
      "small",
      {},
      `${obstacles} obstacle${obstacles === 1 ? "" : "s"} · slip to ${percent(worst_slip)} · sinks ${fixed(1000 * worst_sinkage)} mm`,
    ),
  ];
}

function taskCard(task, index, leg, state) {
  const button = (icon, verb, action, disabled) =>
    Object.assign(iconButton(icon, `${verb} ${task.name}`, action), { disabled });
  return h(
    "div.task",
    {},
    h(
      "div.row",
      {},
      h("i.badge", {}, String(index + 1)),
      h("b.spacer", { title: task.name }, task.name),
      state
        ? h("span.chip", { "data-tone": "good" }, state)
        : leg &&
            h("span.chip", { "data-tone": tone(leg.grade), title: `Difficulty ${percent(leg.difficulty)}` }, leg.grade),
      button("up", "Move up", () => move(index, -1), index === 0),
      button("down", "Move down", () => move(index, 1), index === tasks().length - 1),
      button("close", "Remove", () => remove(task), false),
    ),
    leg && legFacts(leg),
    leg && timing(leg),
    h(
      "div.row",
      {},
      tasks().length > 1 && precedence(task, index),
      task.duration > 0 && h("small", {}, `${duration(task.duration)} at the site`),
    ),
  );
}

function content({ tasks: list, legs, length, time, wait, energy: joules, excess, faults, busy }, agenda, done) {
  if (!list.length)
    return h(
      "p.dim",
      {},
      "There are no tasks. Click a site on the map and choose Add task, or put [[tasks]] in the scenario.",
    );
  const state = ({ name }) =>
    name === agenda[0] ? "under way" : done.includes(name) && !agenda.includes(name) && "done";
  const verdict =
    excess > 0.005
      ? h("p.warn", {}, `This order costs ${percent(excess)} more than the best.`)
      : h("p.good", {}, "This is the best order.");
  return [
    busy
      ? h("p.dim", {}, "Surveying the legs…")
      : [
          figures([
            ["Length", metres(length)],
            ["Time", duration(time + wait)],
            ["Energy", energy(joules)],
          ]),
          faults.length ? faults.map((fault) => h("p.bad", {}, fault)) : verdict,
        ],
    list.map((task, index) => taskCard(task, index, legs[index], state(task))),
    h(
      "div.choices",
      {},
      h("button", { onclick: () => score(list, true) }, "Propose best order"),
      h(
        "button.primary",
        {
          onclick: async () => (await ask("carry_out", { tasks: list })) && handOver("autonomous"),
          disabled: busy || faults.length > 0,
        },
        "Carry out",
      ),
    ),
  ];
}

export function schedulePage() {
  const page = h("div.command");
  const showProgress = onlyOnChange(draw);
  function draw() {
    const { agenda, done } = latest.now.rover;
    setChildren(page, content(latest.schedule ?? { tasks: [] }, agenda, done));
  }
  on("schedule", draw);
  on("now", ({ rover }) => showProgress(rover.agenda, rover.done));
  return page;
}
