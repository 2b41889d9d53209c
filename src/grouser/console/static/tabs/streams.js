// The streams that the rover declares, with their rates and each device's newest reading.

import { figures, h, onlyOnChange, setChildren } from "/dom.js";
import { latest, onAny } from "/feed.js";
import { fixed, significant } from "/format.js";

function number(value) {
  if (typeof value !== "number") return String(value ?? "–");
  return Number.isInteger(value) ? fixed(value) : String(Number(value.toPrecision(6))).replace("-", "−");
}

const brief = (value) => (typeof value === "number" && Math.abs(value) < 1e3 ? fixed(value, 3) : number(value));

/** A field is a number, a text, a short list, or the shape and the range of a long array. */
function field(value) {
  if (Array.isArray(value)) return value.map(brief).join(", ");
  if (value?.shape) return `${value.shape.join(" × ")} values, ${brief(value.min)} to ${brief(value.max)}`;
  return number(value);
}

function serverFigures({ name, lockstep, lag, clients }) {
  return figures([
    ["Name", name],
    ["Clients", String(clients)],
    ["Clock", lockstep ? "Lock-step" : "Wall clock"],
    ["Lag", `${fixed(lag, 2)} s`],
    ["Mapped", `${fixed(latest.chart?.area ?? 0)} m²`],
    ["Loops closed", fixed(latest.chart?.loops ?? 0)],
  ]);
}

function rateTable(streams, served) {
  const header = h(
    "tr",
    {},
    h("th", {}, "Stream"),
    h("th.number", { title: "A simulated second" }, "Made, Hz"),
    served && h("th.number", { title: "A second of the wall clock" }, "Read, Hz"),
  );
  const row = ({ name, rate, delivered }) =>
    h(
      "tr",
      { class: served && !delivered ? "dim" : null },
      h("td", {}, name),
      h("td.number", {}, significant(rate)),
      served && h("td.number", {}, fixed(delivered, 1)),
    );
  return h("table", {}, header, streams.map(row));
}

function readout({ device, readout: fields }) {
  const row = ([name, value]) => h("tr", {}, h("td.dim", {}, name), h("td", {}, field(value)));
  return [h("h3", {}, device), h("table.readout", { "aria-label": device }, fields.map(row))];
}

export function streamsPage() {
  const page = h("div");
  const draw = onlyOnChange(({ served, streams }) => {
    const read = streams.filter((one) => one.readout.length);
    setChildren(
      page,
      served && serverFigures(served),
      read.filter((one) => one.is_plugin).map(readout),
      h("h3", {}, "Rates"),
      rateTable(streams, served),
      read.filter((one) => !one.is_plugin).map(readout),
    );
  });
  onAny(["streams", "tab"], () => latest.tab === "Streams" && draw(latest.streams));
  return page;
}
