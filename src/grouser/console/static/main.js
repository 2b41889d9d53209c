// Puts the page together once the server has said what it holds.

import { startBanners } from "/banners.js";
import { startBar } from "/bar.js";
import { startCameras } from "/cameras.js";
import { h, iconButton, setChildren } from "/dom.js";
import { connect, latest, on, options } from "/feed.js";
import { startGamepad } from "/gamepad.js";
import { startKeys } from "/keys.js";
import { startMap } from "/map/map.js";
import { startPlots } from "/plots.js";
import { startRequests } from "/request.js";
import { startScene } from "/scene/scene.js";
import { startTabs } from "/tabs/tabs.js";

const PANELS = { scene: startScene, camera: startCameras, map: startMap, plots: startPlots };

function startPanel(name) {
  const panel = document.getElementById(name);
  const tools = h("div.tools");
  const buttons = h(
    "div.corner",
    {},
    iconButton("enlarge", `Enlarge the ${name}`, () => enlarge(panel)),
    iconButton("window", `Open the ${name} in a window`, () => open(`/?panel=${name}`, "", "width=960,height=600")),
  );
  PANELS[name](panel, tools);
  if (panel.dataset.slot) panel.append(h("div.toolbar", {}, tools, buttons));
}

function enlarge(panel) {
  document.querySelector("[data-slot=main]").dataset.slot = panel.dataset.slot;
  panel.dataset.slot = "main";
}

function start({ name, kind }) {
  const alone = options.get("panel");
  document.title = `${name} · Grouser console`;
  document.body.dataset.kind = kind;
  if (Object.hasOwn(PANELS, alone)) {
    document.body.classList.add("wall");
    document.getElementById(alone).classList.add("alone");
    startPanel(alone);
    return;
  }
  Object.keys(PANELS).forEach(startPanel);
  for (const startPart of [startBar, startTabs, startBanners, startRequests]) startPart();
  if (kind === "guided") for (const startPart of [startKeys, startGamepad]) startPart();
}

function drawCurtain() {
  const curtain = document.getElementById("curtain");
  const [title, text] = latest.ended
    ? ["The run has ended", latest.ended]
    : [
        "The connection is lost",
        "A manual drive has been stopped. If the console was started again, open its new address.",
      ];
  curtain.hidden = latest.connected && !latest.ended;
  setChildren(curtain, h("div", {}, h("h2", {}, title), h("p", {}, text)));
}

let started = false;
on("setup", (setup) => {
  if (!started) start(setup);
  started = true;
});
on("seat", ({ in_control }) => document.body.classList.toggle("watching", !in_control));
on("connected", drawCurtain);
on("ended", drawCurtain);
// A button that was clicked lets go of the keyboard, so that Enter and Space keep their meanings.
addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
connect();
