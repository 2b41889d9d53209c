// Puts the page together once the server has said what it holds.

import { startBanners } from "/banners.js";
import { startBar } from "/bar.js";
import { startCameras } from "/cameras.js";
import { startTimeline } from "/debrief/timeline.js";
import { h, iconButton, setChildren } from "/dom.js";
import { address, ask, connect, latest, on, onAny, options } from "/feed.js";
import { startFleet } from "/fleet.js";
import { startFlight } from "/flight.js";
import { startGamepad } from "/gamepad.js";
import { startDebriefKeys, startKeys } from "/keys.js";
import { startMap } from "/map/map.js";
import { startPlots } from "/plots.js";
import { startRequests } from "/request.js";
import { startScene } from "/scene/scene.js";
import { startStopKey } from "/stop.js";
import { startTabs } from "/tabs/tabs.js";

const PANELS = { scene: startScene, camera: startCameras, map: startMap, plots: startPlots };
const PARTS = {
  guided: [startFlight, startRequests, startKeys, startGamepad],
  watched: [startRequests],
  debrief: [startDebriefKeys],
};

/** A camera's window opens with the camera and the stereo that are chosen here. The 3D view's follows this one. */
const openWindow = (panel) =>
  open(address("/", { panel, ...(panel === "camera" && latest["camera view"]) }), "", "width=960,height=600");

function startPanel(name) {
  const panel = document.getElementById(name);
  const tools = h("div.tools");
  const buttons = h(
    "div.corner",
    {},
    iconButton("enlarge", `Enlarge the ${name}`, () => enlarge(panel)),
    iconButton("window", `Open the ${name} in a window`, () => openWindow(name)),
  );
  (name === "plots" && latest.setup.kind === "debrief" ? startTimeline : PANELS[name])(panel, tools);
  if (panel.dataset.slot) panel.append(h("div.toolbar", {}, tools, buttons));
}

function enlarge(panel) {
  document.querySelector("[data-slot=main]").setAttribute("data-slot", panel.dataset.slot);
  panel.dataset.slot = "main";
}

/** @param {Setup} setup */
function start({ name, kind, seat, run }) {
  const alone = options.get("panel");
  document.title = `${name} · Grouser ${kind === "debrief" ? kind : seat === "instructor" ? seat : "console"}`;
  Object.assign(document.body.dataset, { kind, seat });
  if (kind === "guided") startStopKey();
  if (kind === "debrief" && options.has("debrief") && Number(options.get("debrief")) !== run) {
    ask("open_run", { run: Number(options.get("debrief")) });
  }
  if (Object.hasOwn(PANELS, alone)) {
    document.body.classList.add("wall");
    document.getElementById(alone).classList.add("alone");
    startPanel(alone);
    return;
  }
  Object.keys(PANELS).forEach(startPanel);
  for (const startPart of [startBar, startFleet, startTabs, startBanners, ...PARTS[kind]]) startPart();
}

function drawCurtain() {
  const curtain = document.getElementById("curtain");
  const [title, text] = latest.ended
    ? [
        latest.ended.title ?? (latest.setup?.kind === "debrief" ? "This debrief is closed" : "The run has ended"),
        latest.ended.text,
      ]
    : [
        "The connection is lost",
        "A manual drive has been stopped, but a pilot drives on. If the console was started again, open its new address.",
      ];
  const unsent =
    latest["unsent stop"] &&
    !latest.ended &&
    h("p.bad", {}, "STOP has not been sent. It will be, if the connection comes back.");
  curtain.hidden = latest.connected && !latest.ended;
  setChildren(curtain, h("div", {}, h("h2", {}, title), h("p", {}, text), unsent));
}

let started = false;
on("setup", (setup) => {
  if (!started) start(setup);
  started = true;
});
on("seat", ({ in_control }) => document.body.classList.toggle("watching", !in_control));
onAny(["connected", "ended", "unsent stop"], drawCurtain);
// A button that was clicked lets go of the keyboard, so that Enter and Space keep their meanings.
addEventListener("click", ({ target, detail }) => detail && /** @type {Element} */ (target).closest("button")?.blur());
connect();
