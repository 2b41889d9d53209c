// The rover's question about an obstacle, a grasp or a stalled solver, with the past cases that are most like it.

import { figures, h, iconButton, setChildren, toast } from "/dom.js";
import { ask, latest, on, publish } from "/feed.js";
import { angleSlider } from "/fields.js";
import { DEGREE, degrees, fixed, measurement, percent, significant, tone, words } from "/format.js";

const TITLES = {
  obstacle: (subject) => `Doubtful ${subject === "unseen" ? "ground" : subject || "obstacle"}`,
  grasp: (subject) => `Doubtful grasp${subject && `: ${subject}`}`,
  solver: () => "The settling solver has stalled",
};
const LABELS = { new_goal: "New goal…" };
const MOST_TILT = 45 * DEGREE;
const SHOWN_MEASUREMENTS = 2; // of a past case

let note;

/** A small screen has no room for both the card and a page below it. */
const fold = (folded = undefined) => document.getElementById("request").classList.toggle("folded", folded);

/** Resolves to whether the waiting request has been answered. */
export const answer = async (choice, details = {}) =>
  Boolean(latest.request) && ask("answer", { choice, request: latest.request.id, note: note?.value ?? "", ...details });

function choose(choice) {
  if (choice === "restart") answer(choice, { angles: latest.guess });
  else if (choice === "new_goal") toast("Click the new goal on the map, or type it on the Routes page, and send it.");
  else answer(choice);
}

/** The 3D view shows the rover in the pose that these sliders give. */
function guessSliders(angles) {
  const jointOf = (name) => latest.setup.rover.joints.find((joint) => joint.name === name);
  const steers = ([name, _]) => Number(jointOf(name)?.role === "steering");
  const steeringLast = Object.entries(angles).sort((one, other) => steers(one) - steers(other));
  return steeringLast.map(([name, angle]) => {
    const limits = jointOf(name)?.limits ?? [-MOST_TILT, MOST_TILT];
    const element = angleSlider(words(name), limits, (value) => publish("guess", { ...latest.guess, [name]: value }));
    element.show(angle);
    return element;
  });
}

function pastCase({ id, run, choice, outcome, measurements, likeness, note: remark, has_picture, detail }) {
  const facts = detail.angles
    ? Object.entries(detail.angles).map(([name, angle]) => `${words(name)} ${degrees(angle)}`)
    : Object.entries(measurements)
        .filter(([name]) => !name.endsWith("_limit"))
        .slice(0, SHOWN_MEASUREMENTS)
        .map((pair) => measurement(pair).join(" "));
  return h(
    "a.case",
    { href: `/history#${run}`, target: "_blank", title: `Run ${run}` },
    has_picture && h("img", { src: `/decision.jpg?id=${id}`, alt: "" }),
    h(
      "div",
      {},
      h("div", {}, h("b", {}, words(choice)), " → ", h("span", { class: tone(outcome) }, outcome)),
      h("small", {}, remark || facts.join(" · ")),
    ),
    h("small", { title: "How alike the measurements are" }, percent(likeness)),
  );
}

function card({ kind, subject, text, snapshot, measurements, angles, options, similar, orbital, default: cautious }) {
  const button = (choice) => {
    const title = choice === cautious ? "What the pilot would do by itself" : null;
    return h("button.command", { onclick: () => choose(choice), title }, LABELS[choice] ?? words(choice));
  };
  note = h("input.words", {
    type: "text",
    placeholder: "Why? (kept with the decision)",
    "aria-label": "Note on the decision",
    maxlength: 2000,
  });
  return [
    h(
      "h2",
      { onclick: () => fold() },
      h("span.spacer", {}, TITLES[kind](subject)),
      iconButton("up", "Fold or unfold the question"),
    ),
    h(
      "div.body",
      {},
      snapshot &&
        h("img.snapshot", { src: `data:image/jpeg;base64,${snapshot.jpeg}`, alt: `The ${snapshot.camera} camera` }),
      h("p", {}, text),
      figures(Object.entries(measurements).map(measurement)),
      orbital?.slope != null &&
        h(
          "p.dim",
          { title: "On the orbital map: the slope that 90 % of it is within, and its tallest rock" },
          `From orbit, at ${significant(latest.setup.map_resolution)} m a cell: slope ${degrees(orbital.slope)}`,
          orbital.height > 0 && `, rocks to ${fixed(orbital.height, 2)} m`,
        ),
      guessSliders(angles),
      similar && h("h3", {}, "Similar past cases"),
      similar?.length === 0 ? h("p.dim", {}, "None yet. This decision will be the first.") : similar?.map(pastCase),
    ),
    latest.setup.kind === "guided" && [note, h("div.choices", {}, options.map(button))],
  ];
}

export function startRequests() {
  const element = document.getElementById("request");
  on("tab", () => fold(true));
  on("request", (request) => {
    fold(false);
    element.hidden = !(request?.kind in TITLES);
    note = null;
    publish("guess", request?.kind === "solver" ? request.angles : null);
    setChildren(element, !element.hidden && card(request));
  });
}
