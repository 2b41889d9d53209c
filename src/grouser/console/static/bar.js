// The top bar: the clock and its pace, the mode, the radio link, and who has control.

import { h, iconButton, onlyOnChange, segmented, select, setChildren, setText } from "/dom.js";
import { setMode } from "/driving.js";
import { ask, latest, on, tell } from "/feed.js";
import { clock, duration, fixed, words } from "/format.js";
import { showHelp } from "/help.js";
import { stopButton } from "/stop.js";

export const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 100, 1000];
const MODES = [
  ["manual", "Manual", "You drive (1)"],
  ["supervised", "Supervised", "The pilot drives, and asks before every 2 m (2)"],
  ["autonomous", "Autonomous", "The pilot drives, and asks only when in doubt (3)"],
];

export const togglePause = () => ask("pace", { paused: !latest.now.pace.paused });

export function startBar() {
  const { name, rover, world, kind, run } = latest.setup;
  const about = latest.setup.seat === "instructor" ? "Instructor" : `${rover.name} · ${words(world.planet)}`;
  const brand = h(
    "div.brand",
    {},
    h("img", { src: "/icon.svg", alt: "" }),
    h("div", {}, h("b", {}, name), h("small", {}, about)),
  );
  const history = h("a.button", { href: `/history#${run ?? ""}`, target: "_blank" }, "History");
  const guiding = () => [
    transport(),
    modes(),
    radio(),
    h("span.spacer"),
    seat(),
    history,
    h("button", { onclick: showHelp, title: "Keys and gamepad (?)" }, "Keys"),
    stopButton(),
  ];
  const watching = () => [h("span.chip", {}, "Watching a served simulator"), h("span.spacer"), seat(), history];
  const debriefing = () => [
    transport(),
    h("span.chip", { "data-tone": "warn" }, `Debrief of run ${run}, simulated again from its commands`),
    h("span.spacer"),
    h("a.button", { href: `/report?id=${run}`, target: "_blank" }, "Report"),
    history,
  ];
  const controls = { guided: guiding, watched: watching, debrief: debriefing }[kind]();
  setChildren(document.getElementById("bar"), brand, missionClock(), controls);
}

function missionClock() {
  const [whole, part] = [h("span"), h("small")];
  on("now", ({ time, pace }) => {
    setText(whole, clock(time));
    setText(part, ((time + 1e-6) % 1).toFixed(6).slice(1, pace?.paused ? 5 : 3));
  });
  return h("div.clock", { id: "clock", title: "Simulated time" }, whole, part);
}

function transport() {
  const [pause, play] = [iconButton("pause", "Pause (P)", togglePause), iconButton("play", "Resume (P)", togglePause)];
  const speeds = select(
    "Speed of the simulation",
    SPEEDS.map((speed) => [speed, `${speed} ×`]),
    (speed) => ask("pace", { speed: Number(speed) }),
  );
  const behind = h("small.warn", { title: "The speed that this computer attains" });
  const show = onlyOnChange((paused, speed) => {
    [pause.hidden, play.hidden, speeds.value] = [paused, !paused, speed];
  });
  on("now", ({ pace: { paused, speed, attained } }) => {
    show(paused, speed);
    setText(behind, !paused && attained < 0.85 * speed ? `${fixed(attained, attained < 10 ? 1 : 0)} ×` : "");
  });
  return h(
    "div.transport",
    {},
    pause,
    play,
    latest.setup.kind === "guided" && iconButton("step", "One step of the physics (.)", () => ask("step")),
    speeds,
    behind,
  );
}

function modes() {
  const element = segmented("Mode", MODES, setMode);
  element.classList.add("command", "modes");
  for (const button of element.buttons.slice(1)) button.disabled = !latest.setup.piloted;
  on("now", ({ mode, rover }) => element.show(rover.mode, mode));
  return element;
}

function radio() {
  const element = h("span.chip", { id: "link" });
  on("now", ({ link }) => {
    const { delay } = link;
    const waiting = link.waiting ? ` · ${link.waiting} ${link.contact ? "in flight" : "waiting"}` : "";
    const state = link.contact ? (delay ? `Delay ${duration(delay)}` : "Direct link") : "No signal";
    setText(element, state + (delay || !link.contact ? waiting : ""));
    element.title = link.reason;
    element.dataset.tone = link.contact ? (delay ? "ghost" : "good") : "bad";
  });
  return element;
}

function seat() {
  const element = h("div.seat");
  on("seat", ({ in_control, controller, viewers }) => {
    const others = viewers > 1 ? ` · ${viewers - 1} watching` : "";
    setChildren(
      element,
      h("small", {}, in_control ? `You have control${others}` : `${controller ?? "Nobody"} has control`),
      !in_control &&
        h(
          latest.setup.seat === "instructor" ? "button" : "button.primary",
          { onclick: () => tell("take_control") },
          "Take control",
        ),
    );
  });
  return element;
}
