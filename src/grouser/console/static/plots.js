// The last minute of slip, sinkage, torque and attitude.

import { color, h, setText } from "/dom.js";
import { latest, on } from "/feed.js";
import { DEGREE, fixed } from "/format.js";
import { uPlot } from "/libraries/uplot.js";

const SPAN = 60; // s
const WHEEL_COLORS = ["#4cc9f0", "#ffb020", "#3ddc97", "#ff7b9c", "#b79cff", "#e8eef7", "#7d9bff", "#d6e05a"];
const [TIME, ROLL, PITCH, SPEED, HEIGHT, FIRST_WHEEL] = [0, 1, 2, 3, 4, 5];

export const wheelColor = (index) => WHEEL_COLORS[index % WHEEL_COLORS.length];
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Each has its columns of the rows, their scale, and the least range that it shows. */
function charts({ rover, kind }) {
  const count = kind === "guided" ? rover.wheels.length : 0;
  const wheels = (place) => Array.from({ length: count }, (_, index) => FIRST_WHEEL + place * count + index);
  const attitude = {
    title: "Attitude",
    unit: "°",
    columns: [ROLL, PITCH],
    names: ["roll", "pitch"],
    scale: 1 / DEGREE,
    least: [-5, 5],
  };
  const speed = { title: "Speed", unit: " m/s", columns: [SPEED], scale: 1, least: [0, 0.2], digits: 2 };
  const height = { title: "Height", unit: " m", columns: [HEIGHT], scale: 1, digits: 2 };
  if (!count) return rover.wheels.length ? [speed, height, attitude] : [speed, height];
  return [
    { title: "Slip", unit: " %", columns: wheels(0), scale: 100, least: [0, 20] },
    { title: "Sinkage", unit: " mm", columns: wheels(1), scale: 1000, least: [0, 10] },
    { title: "Torque", unit: " N m", columns: wheels(2), scale: 1, least: [0, 1], digits: 1 },
    attitude,
  ];
}

function makePlot(holder, { columns, least }) {
  const axis = {
    stroke: color("dim"),
    font: `10px ${color("sans")}`,
    grid: { stroke: color("line"), width: 1 },
    ticks: { show: false },
  };
  const range = (_, low, high) =>
    uPlot.rangeNum(Math.min(low, least?.[0] ?? low), Math.max(high, least?.[1] ?? high + 0.1), 0.05, true);
  const settings = {
    width: 100,
    height: 50,
    padding: [6, 12, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range: [-SPAN, 0] }, y: { range } },
    axes: [
      {
        ...axis,
        size: 18,
        gap: 2,
        splits: [-45, -30, -15, 0],
        values: (_, ticks) => ticks.map((tick) => (tick ? `${fixed(tick)} s` : "now")),
      },
      { ...axis, size: 34, gap: 3, space: 20 },
    ],
    series: [{}, ...columns.map((_, index) => ({ stroke: wheelColor(index), width: 1.25, points: { show: false } }))],
  };
  const plot = new uPlot(settings, [[], ...columns.map(() => [])], holder);
  new ResizeObserver(([{ contentRect }]) => plot.setSize(contentRect)).observe(holder);
  return plot;
}

function startChart(panel, chart) {
  const { title, unit, columns, names, scale, digits = 0 } = chart;
  const readings = (names ?? [""]).map((_, index) => h("b", { style: names ? { color: wheelColor(index) } : {} }));
  const holder = h("div.plot");
  panel.append(h("figure.panel", {}, h("figcaption", {}, h("span", {}, title), readings), holder));
  const plot = makePlot(holder, chart);
  on("plots", (buffer) => {
    const table = new Float64Array(buffer);
    const length = table[0];
    const column = (index) => table.subarray(1 + index * length, 1 + (index + 1) * length);
    const series = columns.map((index) => column(index).map((value) => scale * value));
    const values = series.map((one) => one.at(-1));
    plot.setData([column(TIME).map((time, _, times) => time - times.at(-1)), ...series]);
    readings.forEach((reading, index) => {
      setText(
        reading,
        names ? `${names[index]} ${fixed(values[index], digits)}${unit}` : fixed(mean(values), digits) + unit,
      );
    });
  });
}

export function startPlots(panel) {
  for (const chart of charts(latest.setup)) startChart(panel, chart);
}
