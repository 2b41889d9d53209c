// The last minute of the figures that the server plots for this seat.

import { color, h, setText } from "/dom.js";
import { latest, on } from "/feed.js";
import { DEGREE, fixed } from "/format.js";
import { uPlot } from "/libraries/uplot.js";

const SPAN = 60; // s
const WHEEL_COLORS = ["#4cc9f0", "#ffb020", "#3ddc97", "#ff7b9c", "#b79cff", "#e8eef7", "#7d9bff", "#d6e05a"];
const TIME = 0; // its column
/** Each has the scale from its SI unit, and the least range that it shows. */
const CHARTS = {
  slip: { title: "Slip", unit: " %", scale: 100, least: [0, 20] },
  sinkage: { title: "Sinkage", unit: " mm", scale: 1000, least: [0, 10] },
  torque: { title: "Torque", unit: " N m", scale: 1, least: [0, 1], digits: 1 },
  attitude: { title: "Roll, pitch", unit: "°", scale: 1 / DEGREE, least: [-5, 5], showsEach: true },
  speed: { title: "Speed", unit: " m/s", scale: 1, least: [0, 0.2], digits: 2 },
  height: { title: "Height", unit: " m", scale: 1, digits: 2 },
};

export const wheelColor = (index) => WHEEL_COLORS[index % WHEEL_COLORS.length];
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function makePlot(holder, { columns, least }) {
  const axis = {
    stroke: color("dim"),
    font: `10px ${color("sans")}`,
    grid: { stroke: color("line"), width: 1 },
    ticks: { show: false },
  };
  const range = (_, low, high) =>
    uPlot.rangeNum(Math.min(low, least?.[0] ?? low), Math.max(high, least?.[1] ?? high + 0.1), 0.05, true);
  /** @type {import("uplot").Options} */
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
        splits: [-40, -20, 0],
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
  const { title, unit, columns, showsEach, scale, digits = 0 } = chart;
  const readings = (showsEach ? columns : [0]).map((_, index) =>
    h("b", { style: showsEach ? { color: wheelColor(index) } : {} }),
  );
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
    readings.forEach((reading, index) =>
      setText(reading, fixed(showsEach ? values[index] : mean(values), digits) + unit),
    );
  });
}

export function startPlots(panel) {
  let column = TIME;
  for (const [figure, count] of latest.plotted) {
    startChart(panel, { ...CHARTS[figure], columns: Array.from({ length: count }, () => ++column) });
  }
}
