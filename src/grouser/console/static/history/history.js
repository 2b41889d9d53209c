// The history page: the list of runs, and which of them are shown. The address's fragment holds their ids.

import { h, setChildren, toast } from "/dom.js";
import { fetchJson } from "/feed.js";
import { clock, metres } from "/format.js";
import { comparison, outcomeChip, started, story } from "/history/detail.js";

const [list, detail] = ["runs", "detail"].map((id) => document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
let runs = [];

function chosen() {
  const ids = location.hash.slice(1).split(",").map(Number).filter(Boolean);
  return ids.length ? ids : runs.slice(0, 1).map(({ id }) => id);
}

function row(run) {
  const { id, name, driver, distance, sim_time } = run;
  const shown = chosen().includes(id);
  const onchange = () =>
    (location.hash = (shown ? chosen().filter((other) => other !== id) : [...chosen(), id]).join(","));
  const facts = [started(run), driver, distance != null && `${metres(distance)} in ${clock(sim_time)}`];
  return h(
    shown ? "div.run.shown" : "div.run",
    {},
    h("input", { type: "checkbox", checked: shown, "aria-label": `Compare run ${id}`, onchange }),
    h(
      "a",
      { href: `#${id}` },
      h("div.row", {}, h("span.dim", {}, String(id)), h("b.spacer", {}, name), outcomeChip(run)),
      h("small", {}, facts.filter(Boolean).join(" · ")),
    ),
  );
}

function drawList() {
  const wanted = search.value.trim().toLowerCase();
  const matches = ({ name, rover, driver, outcome }) =>
    [name, rover, driver, outcome].join(" ").toLowerCase().includes(wanted);
  setChildren(list, runs.filter(matches).map(row));
}

async function refresh() {
  try {
    runs = (await fetchJson("/runs")).reverse();
    drawList();
    const ids = chosen();
    const query = new URLSearchParams(ids.map((id) => ["id", String(id)]));
    const content =
      ids.length > 1
        ? comparison(await fetchJson(`/comparison?${query}`))
        : ids.length && story(await fetchJson(`/run?${query}`));
    if (String(ids) === String(chosen())) setChildren(detail, content || h("p.dim", {}, "There are no runs yet."));
  } catch (error) {
    toast(
      error instanceof TypeError ? "The console has been closed. grouser runs reads the same history." : error.message,
    );
  }
}

search.addEventListener("input", drawList);
addEventListener("hashchange", refresh);
addEventListener("focus", refresh);
refresh();
