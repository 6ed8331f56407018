// The monitor's curves: a chart for each column.

import { h, note, show } from "./dom.js";
import { number, numbers } from "./format.js";

const SIDE = 1000; // of a chart's own coordinates
const LOG_RATIO = 30; // the scale is logarithmic if most values lie so far below the highest, as a residual's do

// Maps values to heights. A limit of `until` is kept in view.
function scaleOf(column) {
  const values = [...column.low, ...column.high, column.until?.limit ?? null].filter((value) => value !== null);
  const low = Math.min(...values), high = Math.max(...values);
  const median = values.sort((a, b) => a - b)[values.length >> 1];
  const hidesLimit = column.until?.sign.startsWith("<") && high > LOG_RATIO * column.until.limit;
  const isLog = low > 0 && (high > LOG_RATIO * median || hidesLimit);
  const warp = isLog ? Math.log : (value) => value / 2; // halved, so that the widest range does not overflow
  const span = warp(high) - warp(low);
  return { low, high, isLog, y: (value) => (span ? SIDE * (1 - (warp(value) - warp(low)) / span) : SIDE / 2) };
}

// The indices of the points, in runs with no gap and no value that is not finite.
function runsOf(curves, column) {
  const runs = [[]];
  curves.steps.forEach((step, index) => {
    if (column.last[index] === null || curves.gaps.includes(step)) runs.push([]);
    if (column.last[index] !== null) runs.at(-1).push(index);
  });
  return runs.filter((run) => run.length);
}

function plot(curves, column, scale, pointed) {
  const first = curves.steps[0], span = curves.steps.at(-1) - first;
  const x = (index) => (span ? (SIDE * (curves.steps[index] - first)) / span : SIDE / 2).toFixed(1);
  const trace = (run, values) => run.map((index) => `${x(index)},${scale.y(values[index]).toFixed(1)}`).join(" ");
  const runs = runsOf(curves, column);
  const limit = column.until?.limit ?? null;
  return h("svg", { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", role: "img", "aria-label": column.name },
    h("path", { class: "extremes", d: runs.map((run) => `M${trace(run, column.high)} ${trace([...run].reverse(), column.low)}Z`).join("") }),
    h("path", { class: "curve", d: runs.map((run) => `M${trace(run, column.last)}h0`).join("") }),
    limit !== null && h("line", { class: "limit", x1: 0, x2: SIDE, y1: scale.y(limit), y2: scale.y(limit) }),
    pointed !== null && h("line", { class: "pointer", x1: x(pointed), x2: x(pointed), y1: 0, y2: SIDE }));
}

function chart(curves, column, pointed) {
  const scale = scaleOf(column);
  const until = column.until && `until ${column.until.sign} ${number(column.until.limit)}`;
  const ends = scale.low <= scale.high ? numbers([...new Set([scale.high, scale.low])]) : [];
  return h("figure", { class: "chart" },
    h("figcaption", { class: "line" },
      h("strong", { class: "name" }, column.name),
      h("span", { class: "faint grow" }, [until, scale.isLog && "log scale"].filter(Boolean).join(", ")),
      h("span", {}, number(column.last.at(pointed ?? -1), 6))),
    h("div", { class: "axis" }, ends.map((text) => h("span", {}, text))),
    plot(curves, column, scale, pointed),
    h("div", { class: "ticks" }, h("span", {}, `step ${curves.steps[0]}`), h("span", {}, String(curves.steps.at(-1)))));
}

function nearestPoint(steps, fraction) {
  const step = steps[0] + fraction * (steps.at(-1) - steps[0]);
  return steps.reduce((best, other, index) => (Math.abs(other - step) < Math.abs(steps[best] - step) ? index : best), 0);
}

function body(curves, pointed) {
  if (!curves) return note("Loading…");
  if (!curves.columns.length) return note("This job's monitor has no values.");
  if (!curves.steps.length) return note(curves.behind ? "Loading…" : "The grid holds no rows of the monitor.");
  return [
    h("div", { class: "charts" }, curves.columns.map((column) => chart(curves, column, pointed))),
    curves.behind && note("Later rows are loading."),
    curves.gaps.length > 0 && note("The grid no longer holds some of the rows."),
  ];
}

// `curves` is null while it loads. `pointer` is how far across a chart the pointer is, or null.
export function showCurves(curves, pointer) {
  const pointed = pointer !== null && curves?.steps.length ? nearestPoint(curves.steps, pointer) : null;
  show("curves",
    h("div", { class: "heading" }, h("h2", {}, "Monitor"), pointed !== null && h("span", {}, `at step ${curves.steps[pointed]}`)),
    body(curves, pointed));
}
