// A served simulator's streams and their rates.

import { figures, h, setChildren } from "/dom.js";
import { latest, on } from "/feed.js";
import { fixed, significant } from "/format.js";

export function streamsPage() {
  const page = h("div");
  on("streams", ({ name, lockstep, lag, clients, streams }) => {
    const row = ([stream, { rate, delivered }]) =>
      h(
        "tr",
        { class: delivered ? null : "dim" },
        h("td", {}, stream),
        h("td.number", {}, significant(rate)),
        h("td.number", {}, fixed(delivered, 1)),
      );
    const header = h(
      "tr",
      {},
      h("th", {}, "Stream"),
      h("th.number", { title: "A simulated second" }, "Made, Hz"),
      h("th.number", { title: "A second of the wall clock" }, "Read, Hz"),
    );
    const facts = [
      ["Name", name],
      ["Clients", String(clients)],
      ["Clock", lockstep ? "Lock-step" : "Wall clock"],
      ["Lag", `${fixed(lag, 2)} s`],
    ];
    setChildren(
      page,
      figures([
        ...facts,
        ["Mapped", `${fixed(latest.chart?.area ?? 0)} m²`],
        ["Loops closed", fixed(latest.chart?.loops ?? 0)],
      ]),
      h("table", {}, header, Object.entries(streams).map(row)),
    );
  });
  return page;
}
