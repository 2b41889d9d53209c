// The run's newest events, notes, the operator's name, and the way to end the run.

import { h, setChildren } from "/dom.js";
import { ask, latest, on, tell } from "/feed.js";
import { logEntry } from "/history/detail.js";

function nameField() {
  const onchange = () => {
    for (const store of [sessionStorage, localStorage]) store.setItem("name", input.value);
    tell("rename", { name: input.value });
    input.blur();
  };
  const input = h("input.words", {
    type: "text",
    maxlength: 40,
    "aria-label": "Your name",
    title: "Your name, which goes with your decisions",
    onchange,
  });
  on("seat", ({ name }) => document.activeElement !== input && (input.value = name));
  return input;
}

function noteField() {
  const onkeydown = async ({ key, target }) => {
    if (key !== "Enter" || !target.value.trim() || !(await ask("note", { text: target.value }))) return;
    target.value = "";
    target.blur();
  };
  return h("input.words", {
    type: "text",
    maxlength: 2000,
    placeholder: "Add a note, then Enter",
    "aria-label": "Note",
    onkeydown,
  });
}

export function logPage() {
  const list = h("ol.log");
  on("log", (events) => setChildren(list, events.toReversed().map(logEntry)));
  // The browser's own question would block the page, and STOP with it.
  const question = h(
    "div.choices",
    { hidden: true, role: "group", "aria-label": "End the run?" },
    latest.setup.run && h("button.primary", { onclick: () => ask("end_run", { debrief: true }) }, "End and debrief"),
    h("button", { onclick: () => ask("end_run") }, "End and close"),
    h("button", { onclick: () => (question.hidden = true) }, "Go on"),
  );
  const end = () => (question.hidden = false);
  return [
    h(
      "div.row",
      {},
      h("small", {}, latest.setup.run ? `Run ${latest.setup.run}, by` : "By"),
      nameField(),
      h("button", { onclick: end }, "End run"),
    ),
    question,
    noteField(),
    list,
  ];
}
