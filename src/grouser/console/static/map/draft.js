// The points that the operator has drawn on the map and has yet to send. They are published as "draft".

import { h, iconButton, setChildren } from "/dom.js";
import { handOver } from "/driving.js";
import { ask, latest, on, publish } from "/feed.js";
import { metres } from "/format.js";
import { answer } from "/request.js";
import { gap, lengthOf, roverPlace } from "/routes.js";
import { addTask } from "/tabs/schedule.js";

const EDITING_TOLERANCE = 0.3; // m by which a route may change when it is reduced to a few handles

/** Whether the points are a route to keep near, and not places to pass. */
let exact = false;

export function setDraft(points) {
  exact &&= points.length > 0;
  publish("draft", points);
}

export function editRoute(points) {
  exact = true;
  setDraft(simplified(points).slice(1));
}

function distanceToSegment(point, /** @type {Vector} */ [x0, y0], /** @type {Vector} */ [x1, y1]) {
  const along = ((point[0] - x0) * (x1 - x0) + (point[1] - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return gap(point, [x0 + share * (x1 - x0), y0 + share * (y1 - y0)]);
}

/** Douglas and Peucker's reduction. */
function simplified(points) {
  const gaps = points.map((point) => distanceToSegment(point, points[0], points.at(-1)));
  const farthest = gaps.indexOf(Math.max(...gaps));
  if (gaps[farthest] < EDITING_TOLERANCE) return [points[0], points.at(-1)];
  return [...simplified(points.slice(0, farthest + 1)), ...simplified(points.slice(farthest)).slice(1)];
}

/** A click on the drawn line adds a point there. One elsewhere adds it at the end. */
export function addPoint(point, reach) {
  const line = [roverPlace(), ...latest.draft];
  const leg = latest.draft.findIndex((end, index) => distanceToSegment(point, line[index], end) < reach);
  setDraft(latest.draft.toSpliced(leg < 0 ? latest.draft.length : leg, 0, point));
}

export async function sendDraft(asRoute = exact) {
  const points = latest.draft;
  const goal = points.at(-1);
  if (latest.request?.options.includes("new_goal") && latest.request.kind !== "approval") {
    if (!(await answer("new_goal", { goal }))) return;
    if (points.length === 1) return setDraft([]);
  }
  if (!(await (asRoute ? ask("follow_route", { points }) : ask("set_goal", { goal, waypoints: points.slice(0, -1) }))))
    return;
  setDraft([]);
  handOver("supervised");
  publish("tab", "Routes");
}

function buttons(points) {
  const button = (text, title, onclick, primary) => h(primary ? "button.primary" : "button", { title, onclick }, text);
  const plan = (text) => button(text, "The pilot finds its own way", () => sendDraft(false), !exact);
  if (points.length === 1) {
    return [
      plan("Set goal"),
      button("Add task", "Add a site to the schedule", () => (addTask(points[0]), setDraft([]))),
    ];
  }
  return [plan("As waypoints"), button("As route", "The pilot keeps near this line", () => sendDraft(true), exact)];
}

export function draftBar() {
  const element = h("div.draft.command");
  on("draft", (points) => {
    element.hidden = !points.length;
    if (element.hidden) return;
    const length = h("span", {}, metres(lengthOf([roverPlace(), ...points])));
    setChildren(
      element,
      length,
      buttons(points),
      iconButton("close", "Clear (Esc)", () => setDraft([])),
    );
  });
  return element;
}

publish("draft", []);
