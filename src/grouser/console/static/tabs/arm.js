// The arm: its state as the link delivers it, jogs of its tool, its gripper, and the objects that it could pick up.

import { JOGS, STEPS, chosenArm, commandArm, endJog, holdJog, jog, refusalTexts } from "/arm.js";
import { figures, h, onlyOnChange, segmented, select, setChildren, setText } from "/dom.js";
import { latest, on, onAny, publish } from "/feed.js";
import { DEGREE, degrees, fixed, significant, words } from "/format.js";
import { pickUp } from "/picking.js";

function readings({ position, direction, moving, waiting, opening, holding, wrist_force }) {
  const [ahead, left, up] = position.map((value) => `${fixed(value, 3)} m`);
  return [
    ["Ahead", ahead],
    ["Left", left],
    ["Up", up],
    ["Arm", waiting ? `${waiting} waiting` : moving ? "Moving" : "At rest"],
    ["Off vertical", degrees(Math.acos(Math.min(Math.max(-direction[2], -1), 1)))],
    wrist_force && ["Wrist force", `${fixed(Math.hypot(...wrist_force), 1)} N`],
    chosenArm().gripper && ["Gripper", holding ? "Holding" : "Empty"],
    opening != null && ["Opening", `${fixed(1000 * opening)} mm`],
  ].filter(Boolean);
}

function state() {
  const element = h("div", { id: "arm-state" });
  const draw = onlyOnChange((pairs) => setChildren(element, figures(pairs)));
  const update = () => latest.tab === "Arm" && draw(readings(latest.now.rover.arms[latest.arm]));
  onAny(["now", "tab", "arm"], update);
  return element;
}

/** The first row has each axis's positive way. */
function jogButtons(kind) {
  const button = ([code, ways]) => {
    const way = ways[kind];
    const onpointerdown = (event) => {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      holdJog(code, kind);
    };
    const onclick = ({ detail }) => detail || jog(code, kind); // by the keyboard
    const events = { onpointerdown, onlostpointercapture: () => endJog(code), onclick };
    return h("button", { "aria-label": way[2], ...events }, way[2], h("kbd", {}, code.at(-1)));
  };
  return h("div.jogs", {}, Object.entries(JOGS).map(button));
}

function stepSizes() {
  const length = (metres) => (metres < 0.01 ? `${significant(1000 * metres)} mm` : `${significant(100 * metres)} cm`);
  const choices = STEPS.map(([shift, turn], index) => [index, `${length(shift)}, ${fixed(turn / DEGREE)}°`]);
  const element = segmented("Step", choices, (index) => publish("step", index));
  element.classList.add("steps");
  on("step", (index) => element.show(String(index)));
  return element;
}

function actions() {
  const button = (text, key, command, title) =>
    h("button", { "aria-label": text, title, onclick: () => commandArm(command) }, text, h("kbd", {}, key));
  const [grip, release] = [button("Grip", "X", "grip"), button("Let go", "Z", "release")];
  on("arm", () => (grip.hidden = release.hidden = !chosenArm().gripper));
  return h("div.choices", {}, grip, release, button("Stow", "V", "stow", "Take the arm back to where it started"));
}

function refusal() {
  const element = h("p.warn", { id: "arm-refusal", role: "status" });
  on("now", (now) => setText(element, refusalTexts(now).join(" ")));
  return element;
}

function wristCamera() {
  const onclick = () => publish("camera", chosenArm().camera);
  const element = h("button.small", { onclick, title: "Show it in the camera's view" }, "Wrist camera");
  on("arm", () => (element.hidden = !chosenArm().camera));
  return element;
}

function objects() {
  const element = h("div");
  const draw = onlyOnChange((names) => {
    const list = select(
      "Object",
      names.map((name) => [name, name]),
      (name) => publish("chosen", { name }),
    );
    list.classList.add("spacer");
    const button = h("button", { onclick: () => pickUp(list.value) }, "Pick up");
    setChildren(element, names.length > 0 && [h("h3", {}, "Loose objects"), h("div.row", {}, list, button)]);
  });
  on("loose", draw);
  return element;
}

export function armPage() {
  const { arms } = latest.setup.rover;
  const keys = (...names) => names.map((name) => h("kbd", {}, name));
  const chooser = select(
    "Arm",
    arms.map(({ name }) => [name, words(name)]),
    (name) => (endJog(), publish("arm", name)),
  );
  return [
    arms.length > 1 && chooser,
    h("div", {}, h("h3", {}, "Tool, from the chassis", wristCamera()), state()),
    h(
      "div.command",
      {},
      actions(),
      h("h3", {}, "Step", keys("[", "]")),
      stepSizes(),
      h("h3", {}, "Move the tool"),
      jogButtons("shift"),
      h("h3", {}, "Turn it", keys("Shift")),
      jogButtons("turn"),
      refusal(),
      objects(),
    ),
  ];
}
