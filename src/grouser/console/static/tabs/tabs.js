// The side bar's pages. The one that is shown is published as "tab".

import { h } from "/dom.js";
import { latest, on, publish } from "/feed.js";
import { armPage } from "/tabs/arm.js";
import { drivePage } from "/tabs/drive.js";
import { logPage } from "/tabs/log.js";
import { routesPage } from "/tabs/routes.js";
import { schedulePage } from "/tabs/schedule.js";
import { simulationPage } from "/tabs/simulation.js";
import { streamsPage } from "/tabs/streams.js";

function pages({ kind, piloted, rover }) {
  if (kind === "watched") return { Streams: streamsPage, Routes: routesPage };
  const planning = piloted ? { Routes: routesPage, Schedule: schedulePage } : {};
  const arm = rover.arms.length ? { Arm: armPage } : {};
  return { Drive: drivePage, ...arm, ...planning, Tune: simulationPage, Streams: streamsPage, Log: logPage };
}

export function startTabs() {
  const made = Object.entries(pages(latest.setup));
  for (const [name, makePage] of made) {
    const tab = h("button", { role: "tab", onclick: () => publish("tab", name) }, name);
    const page = h("div.page", { role: "tabpanel", "aria-label": name }, makePage());
    document.getElementById("tabs").append(tab);
    document.getElementById("pages").append(page);
    on("tab", (shown) => {
      page.hidden = shown !== name;
      tab.setAttribute("aria-selected", !page.hidden);
    });
  }
  publish("tab", latest.setup.kind === "guided" && latest.now.mode !== "manual" ? "Routes" : made[0][0]);
}
