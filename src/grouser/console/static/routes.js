// The lines and places that both the map and the 3D view draw, so that they agree.

import { color } from "/dom.js";
import { latest } from "/feed.js";
import { footprint } from "/objects.js";

const CANDIDATE_COLORS = ["#4cc9f0", "#3ddc97", "#ff7b9c", "#d6e05a", "#7d9bff"];
const INK = Object.fromEntries(
  ["local", "warn", "ghost", "text", "good", "bad", "accent"].map((name) => [name, color(name)]),
);

/** The topics on which `lines` and `places` depend, besides the goal. */
export const ROUTE_TOPICS = /** @type {const} */ (["plan", "request", "draft", "highlight", "schedule", "chosen"]);

/** A route's letter and colour go with its name, so that it keeps them from one plan to the next. */
const rank = (name) => (latest.plan.names ?? latest.plan.candidates.map((route) => route.name)).indexOf(name);
export const candidateColor = (name) => CANDIDATE_COLORS[rank(name) % CANDIDATE_COLORS.length];
export const letter = (name) => String.fromCharCode(65 + rank(name));
/** The plan, unless it leads to a goal that the operator has since replaced. */
export const currentPlan = () => (latest.now.routes_are_current === false ? null : latest.plan);
export const roverPlace = () => latest.now.rover.position.slice(0, 2);
export const gap = (/** @type {Vector} */ [x0, y0], /** @type {Vector} */ [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
export const lengthOf = (points) =>
  points.reduce((sum, point, index) => sum + gap(points[index - 1] ?? point, point), 0);

/** The point that lies a share of the way along a line. */
export function along(points, share) {
  let left = share * lengthOf(points);
  for (const [index, end] of points.slice(1).entries()) {
    const [start, length] = [points[index], gap(points[index], end)];
    if (left < length) return start.map((value, axis) => value + ((end[axis] - value) * left) / length);
    left -= length;
  }
  return points.at(-1);
}

export function track() {
  const flat = new Float64Array(latest.track ?? new ArrayBuffer(0));
  return [
    ...Array.from({ length: flat.length / 2 }, (_, index) => [flat[2 * index], flat[2 * index + 1]]),
    roverPlace(),
  ];
}

/** Each has its `points`, `color` and `weight`, and may be `dashed`. Later ones lie on top. */
export function lines() {
  const [{ request, draft, highlight, schedule }, plan] = [latest, currentPlan()];
  const candidates = (plan?.candidates ?? []).map(({ name, points }, index) => {
    const strong = index === (highlight ?? plan.chosen);
    return {
      points,
      color: candidateColor(name),
      weight: strong ? 2.5 : 1.3,
      dashed: index !== plan.chosen,
      label: letter(name),
      labelAt: along(points, 0.35 + 0.12 * (index % 4)),
    };
  });
  const legs = (schedule?.legs ?? []).map(({ points, feasible }) => ({
    points,
    color: feasible ? INK.text : INK.bad,
    weight: 1.2,
    dashed: true,
  }));
  return [
    ...legs,
    ...candidates.sort((one, other) => one.weight - other.weight),
    { points: plan?.local_route ?? [], color: INK.local, weight: 3.2 },
    { points: request?.route ?? [], color: INK.warn, weight: 3.2 },
    { points: draft?.length ? [roverPlace(), ...draft] : [], color: "#fff", weight: 1.6, dashed: true },
  ].filter(({ points }) => points.length > 1);
}

/** Each has its `position` and `color`, and may have a `radius` and a `label`. */
export function places() {
  const { now, request, schedule } = latest;
  const { status } = now.rover;
  const sites = (schedule?.tasks ?? []).map(({ name, position, state }, index) => ({
    position,
    color: state === "done" ? INK.good : INK.text,
    label: `${index + 1} ${name}`,
  }));
  const isSite = now.goal && sites.some(({ position }) => gap(position, now.goal) < 1e-6);
  const chosen = latest.bodies.find(({ shape }) => shape.name === latest.chosen?.name);
  return [
    ...latest.setup.sites.map((site) => ({ ...site, color: INK.good })),
    ...sites,
    chosen && { position: footprint(chosen).middle, color: INK.accent, radius: 0.25 },
    ...(status?.waypoints ?? []).map((position) => ({ position, color: CANDIDATE_COLORS[0] })),
    now.goal && !isSite && { position: now.goal, color: INK.good, label: "Goal" },
    request &&
      request.kind !== "approval" && {
        position: request.position,
        color: INK.warn,
        radius: Math.max(request.radius, 0.4),
      },
  ].filter(Boolean);
}
