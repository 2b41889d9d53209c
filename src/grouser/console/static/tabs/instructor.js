// The instructor's page: the truth beside the operator's belief, faults, the Sun, and the lock on the Tune page.

import { h, onlyOnChange, select, setChildren, setText } from "/dom.js";
import { ask, latest, on } from "/feed.js";
import { fieldRow, numberField, numberIn, numbersIn } from "/fields.js";
import { bearing, clock, degrees, duration, fixed, percent, place, words } from "/format.js";
import { gap } from "/routes.js";

const LOSSES = ["weak", "dust", "lost"];
const meanSlip = ({ wheels }) => wheels.reduce((sum, { slip }) => sum + slip, 0) / wheels.length;
const doing = ({ outcome, mode, status }) =>
  words(outcome ?? (mode === "manual" ? mode : (status?.activity ?? "idle")));

/** @param {Now} now */
function comparisonRows({ time, rover, belief }) {
  const both = (label, text) => [label, text(rover), text(belief)];
  const turn = Math.abs(Math.atan2(Math.sin(rover.heading - belief.heading), Math.cos(rover.heading - belief.heading)));
  return [
    both("Doing", doing),
    both("Place, m", ({ position }) => place(position)),
    both("Bearing", ({ heading }) => bearing(heading)),
    both("Speed", ({ speed }) => `${fixed(speed, 2)} m/s`),
    rover.wheels.length > 0 && ["Slip", percent(meanSlip(rover)), percent(belief.slip)],
    rover.power && both("Charge", ({ power }) => percent(power?.charge)),
    ["Off by", "", `${fixed(gap(rover.position, belief.position), 2)} m, ${degrees(turn, 1)}`],
    ["Age", "", duration(time - belief.time)],
  ].filter(Boolean);
}

function comparison() {
  const table = h("table.readout", { "aria-label": "Truth and belief" });
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const draw = onlyOnChange((rows) =>
    setChildren(
      table,
      line("th", ["", "Truth", "Operator sees"]),
      rows.map((cells) => line("td", cells)),
    ),
  );
  on("now", (now) => latest.tab === "Instructor" && draw(comparisonRows(now)));
  return table;
}

function faultForm() {
  const { faults } = latest.setup;
  const named = (names) => names.map((name) => [name, name]);
  const [loss, bias, lasting] = [numberField("Loss"), numberField("Bias"), numberField("Lasts")];
  const field = h("input", { type: "text", "aria-label": "Of the field", placeholder: "its main one" });
  const rows = { loss: fieldRow(loss, "%"), bias: fieldRow(bias, "SI"), field: fieldRow(field) };
  const showFields = () => {
    rows.loss.hidden = !LOSSES.includes(kind.value);
    rows.bias.hidden = rows.field.hidden = kind.value !== "bias";
  };
  const showKinds = () => {
    kind.replaceChildren(...faults[part.value].map((name) => new Option(name)));
    showFields();
  };
  const [part, kind] = [select("Part", named(Object.keys(faults)), showKinds), select("Kind of fault", [], showFields)];
  const inject = () => {
    const [share, offset, seconds] = [loss, bias, lasting].map((one) => (one.checkVisibility() ? numberIn(one) : null));
    if ([share, offset, seconds].some(Number.isNaN)) return;
    const biases = field.value.trim() && offset !== null ? { [field.value.trim()]: offset } : offset;
    const details = { loss: share && share / 100, bias: biases, duration: seconds };
    const reword = (text) => (text.startsWith("Loss") ? "Loss takes more than 0 %, and up to 100 %." : text);
    ask("inject_fault", { target: part.value, kind: kind.value, details }, reword);
  };
  [loss.placeholder, lasting.placeholder] = ["usual", "for good"];
  part.classList.add("spacer");
  showKinds();
  return [
    h("div.row", {}, part, kind, h("button.primary", { onclick: inject }, "Inject")),
    Object.values(rows),
    fieldRow(lasting, "s"),
  ];
}

function faultList() {
  const list = h("div", { id: "faults" });
  const row = ({ time, target, kind }) =>
    h(
      "div.row.checkpoint",
      {},
      h("time", {}, clock(time)),
      h("span.spacer.bad", {}, `${target}: ${kind}`),
      h(
        "button.small",
        { onclick: () => ask("clear_fault", { target, kind }), "aria-label": `Clear ${target}` },
        "Clear",
      ),
    );
  on("faults", ({ active, waiting }) =>
    setChildren(
      list,
      active.map(row),
      waiting.map((title) => h("p.dim", {}, `To come: ${title}`)),
    ),
  );
  return list;
}

function sunForm() {
  const fields = [numberField("Azimuth"), numberField("Elevation")];
  const reword = () => "The azimuth takes −720° to 720°, and the elevation −90° to 90°.";
  const hold = () => {
    const angles = numbersIn(fields);
    if (angles) ask("set_sun", { azimuth_deg: angles[0], elevation_deg: angles[1] }, reword);
  };
  const state = h("small");
  const back = h("button", { onclick: () => ask("set_sun") }, "As the scenario");
  on("instruction", ({ sun, is_held }) => {
    setText(
      state,
      `${is_held ? "Held at" : "Now at"} ${fixed(sun.azimuth_deg, 1)}°, ${fixed(sun.elevation_deg, 1)}° high`,
    );
    back.disabled = !is_held;
  });
  return [
    state,
    fields.map((field) => fieldRow(field, "°")),
    h("div.choices", {}, h("button", { onclick: hold }, "Hold the Sun there"), back),
  ];
}

function lockButton() {
  const onclick = () => ask("lock", { is_locked: !latest.instruction.is_locked });
  const title = "Operators can then neither see nor change the soil, the link, the pace or the checkpoints";
  const button = h("button", { onclick, title }, "Lock the operators' Tune page");
  on("instruction", ({ is_locked }) => button.setAttribute("aria-pressed", String(is_locked)));
  return button;
}

export function instructorPage() {
  return [
    comparison(),
    h("div", {}, h("h3", {}, "Faults"), faultForm(), faultList()),
    h("div", {}, h("h3", {}, "Sun"), sunForm()),
    lockButton(),
    h("small", {}, "The link and the soil are on the Tune page."),
  ];
}
