// What must not be missed, over the main view: a mishap, a pause, an arrival, an arm's refusal, or a stretch to approve.

import { refusalTexts } from "/arm.js";
import { h, onlyOnChange, setChildren, toast } from "/dom.js";
import { ask, latest, on } from "/feed.js";
import { clock, degrees, metres, words } from "/format.js";

const FINDING_SHOWN = 30; // s; after that it is only in the log
const MISHAPS = {
  stuck: "The rover is stuck. Back it out by hand, or try again.",
  tipped: "The rover has tipped over.",
  battery_empty: "The battery is empty.",
  out_of_bounds: "The rover has left the map.",
  diverged: "The physics has diverged. Go back, and choose a smaller step.",
};

export function approve(request = latest.request) {
  if (request?.kind === "approval") ask("answer", { choice: "approve", request: request.id });
}

const banner = (tone, text, ...buttons) => h("div.banner", { "data-tone": tone }, h("span", {}, text), buttons);

function approval({ id, measurements: { length, tilt } }) {
  const refuse = h("button.command", { onclick: () => ask("answer", { choice: "refuse", request: id }) }, "Refuse");
  return banner(
    "warn",
    `Drive the next ${metres(length)}? Tilt up to ${degrees(tilt)}`,
    h("button.primary.command", { onclick: () => approve({ id, kind: "approval" }) }, "Approve", h("kbd", {}, "Enter")),
    refuse,
  );
}

function mishap(text, checkpoint) {
  const onclick = () => ask("go_back", { checkpoint: checkpoint.id });
  return banner("bad", text, checkpoint && h("button.command", { onclick }, `Go back to ${clock(checkpoint.time)}`));
}

const resume = () =>
  latest.setup.piloted &&
  h("button.command", { onclick: () => ask("set_mode", { mode: latest.now.mode }) }, "Try again");

/** What the pilot has to say, unless somebody drives by hand. @param {Now} now @returns {string[] | null} */
function pilotNews({ mode, rover: { status, agenda, mode: reported } }) {
  if (!status || (reported ?? mode) === "manual") return null;
  if (status.activity === "arrived" && !status.goal) return ["good", "The pilot has finished."];
  if (status.activity === "arrived")
    return ["good", agenda?.length ? `Working at ${agenda[0]}` : "The rover has arrived."];
  if (status.activity === "stopped") return ["bad", `The pilot has stopped: ${status.reason}`];
  if (status.activity !== "idle")
    return status.reason && status.activity !== "asking" ? ["plain", words(status.reason)] : null;
  return ["plain", status.goal || !latest.setup.piloted ? "The pilot is waiting." : "Click a goal on the map."];
}

export function startBanners() {
  const draw = onlyOnChange((fault, outcome, checkpoint, paused, news, refused, request, outage, finding) =>
    setChildren(
      document.getElementById("banners"),
      outcome in MISHAPS
        ? mishap(MISHAPS[outcome], checkpoint)
        : fault
          ? banner("bad", fault)
          : news && banner(news[0], news[1], news[0] === "bad" && resume()),
      outage ? banner("bad", `No signal: ${outage}.`) : null,
      finding && banner("warn", `${finding}.`),
      refused.map((text) => banner("warn", text)),
      paused && banner("plain", paused),
      request && approval(request),
    ),
  );
  const update = () => {
    const { now, request, settings } = latest;
    const asking = request?.kind === "approval" && latest.setup.kind === "guided";
    const checkpoint = now.rover.outcome && settings?.checkpoints.at(-1);
    draw(
      now.fault,
      now.rover.outcome,
      checkpoint,
      now.is_seeking
        ? `Simulating up to ${clock(now.target)}…`
        : latest.setup.kind === "guided" && now.pace.paused && "Paused",
      pilotNews(now),
      latest.tab === "Arm" && !request ? [] : refusalTexts(now), // that page shows them, clear of the arm
      asking && { id: request.id, measurements: request.measurements },
      now.link?.reason !== "a dropout" && now.link?.reason,
      latest.log?.findLast(({ kind, time }) => kind === "finding" && time > now.time - FINDING_SHOWN)?.text,
    );
  };
  on("now", update);
  on("request", update);
  let returns = latest.now.returns;
  on("log", (events) => {
    if (returns !== latest.now.returns) toast(`${events.findLast(({ kind }) => kind === "rewind")?.text}.`);
    returns = latest.now.returns;
  });
}
