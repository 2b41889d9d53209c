// The side bar's pages. The one that is shown is published as "tab".

import { momentsPage } from "/debrief/moments.js";
import { h } from "/dom.js";
import { latest, on, publish } from "/feed.js";
import { armPage } from "/tabs/arm.js";
import { drivePage } from "/tabs/drive.js";
import { instructorPage } from "/tabs/instructor.js";
import { logPage } from "/tabs/log.js";
import { powerPage } from "/tabs/power.js";
import { routesPage } from "/tabs/routes.js";
import { schedulePage } from "/tabs/schedule.js";
import { simulationPage } from "/tabs/simulation.js";
import { streamsPage } from "/tabs/streams.js";

/** @param {Setup} setup */
function pages({ kind, seat, piloted, rover }) {
  if (kind === "watched") return { Streams: streamsPage, Routes: routesPage };
  if (kind === "debrief") return { Events: momentsPage, ...(rover.power && { Power: powerPage }) };
  const hasPowerPage = rover.power || latest.outlook || Object.keys(latest.now.rover.lamps).length > 0;
  return {
    ...(seat === "instructor" && { Instructor: instructorPage }),
    Drive: drivePage,
    ...(rover.arms.length > 0 && { Arm: armPage }),
    ...(piloted && { Routes: routesPage, Schedule: schedulePage }),
    ...(hasPowerPage && { Power: powerPage }),
    Tune: simulationPage,
    Streams: streamsPage,
    Log: logPage,
  };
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
      tab.setAttribute("aria-selected", String(!page.hidden));
    });
  }
  const isPiloted = latest.setup.kind === "guided" && latest.setup.seat === "operator" && latest.now.mode !== "manual";
  publish("tab", isPiloted ? "Routes" : made[0][0]);
}
