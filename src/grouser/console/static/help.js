// The card of keys and gamepad controls.

import { h } from "/dom.js";
import { latest } from "/feed.js";

const GROUPS = {
  Drive: [
    ["W S", "Forward and back", "left stick"],
    ["A D", "Turn", "left stick"],
    ["Q E", "Set the steering angle", "LB, RB"],
    ["R", "Free the steering", "Y"],
    ["I J K L", "Point the mast", "right stick"],
    ["Space", "Stop, in any mode. While you write a note, with Shift.", "B"],
  ],
  Arm: [
    ["T G F H Y B", "Jog ahead, back, left, right, up, down", "pad, triggers"],
    ["Shift", "With those: pitch, yaw and roll the tool"],
    ["[ ]", "A smaller or a larger step"],
    ["X Z V", "Grip, let go, stow", "X"],
  ],
  Guide: [
    ["1 2 3", "Manual, supervised, autonomous"],
    ["Enter", "Send the drawn points, or approve", "A"],
    ["Backspace", "Remove the last drawn point"],
    ["Esc", "Clear the drawn points"],
  ],
  Simulation: [
    ["↑ ↓", "Choose a soil figure, the step or a solver"],
    ["← →", "Lower or raise it"],
    ["P", "Pause", "Start"],
    [".", "One step"],
    ["- +", "Slower, faster"],
    ["C", "Make a checkpoint"],
  ],
};

/** The card is not modal, so that STOP can still be pressed. */
export function showHelp() {
  const open = document.querySelector("dialog");
  if (open) return open.close();
  const row = ([keys, action, pad]) =>
    h(
      "tr",
      {},
      h(
        "td",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
      ),
      h("td", {}, action),
      h("td.dim", {}, pad),
    );
  const shown = Object.entries(GROUPS).filter(([title]) => title !== "Arm" || latest.setup.rover.arms.length);
  const groups = shown.map(([title, rows], index) => [
    h("tr", {}, h("th", { colspan: 2 }, title), h("th", {}, index ? "" : "Gamepad")),
    rows.map(row),
  ]);
  const dialog = h(
    "dialog",
    { "aria-label": "Keys", tabindex: 0, onclose: () => dialog.remove(), onclick: () => dialog.close() },
    h("table", {}, groups),
    h(
      "p.dim",
      {},
      "On the map, click to draw a goal or a route, drag a point to move it, and right-click to remove it. Esc closes this card.",
    ),
  );
  document.body.appendChild(dialog).show();
}
