// Asks gridtop for news each second, and keeps what the reader has chosen.

import { showCurves } from "./curves.js";
import { h, show } from "./dom.js";
import { count, duration, plural, sum } from "./format.js";
import { orderJobs, showJobs } from "./jobs.js";
import { showNodes } from "./nodes.js";
import { showSlice } from "./slice.js";

const REFRESH_MS = 1000;
const LOADING_REFRESH_MS = 300;
const PATIENCE_MS = 10000;
const STALE_S = 3;
const MANY_NODES = 12;

const byId = (id) => document.getElementById(id);
const choice = { job: null, field: 0, node: null, folded: new Set(), filter: "", sort: "tree", hasZones: false, pointer: null };
let status = { grid: null, age_s: 0, trouble: null };
let failure = null; // why gridtop itself gave no status
let results = { job: null, fields: [], slice: null, curves: null };

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// The reader's, or else the most active one. A flow has no slice, so its simulations come first.
// A job that ends stays in view until another is active.
function chosenJob() {
  const jobs = orderJobs(status.grid?.jobs ?? []);
  const first = jobs.find((job) => job.state === "running" && job.flow === null) ?? jobs[0];
  return jobs.find((job) => job.key === choice.job) ?? jobs.find((job) => job.key === results.job && !first.is_active) ?? first;
}

function notice() {
  const { grid, age_s: age, trouble } = status;
  if (failure) return failure;
  if (!grid) return trouble ? `No grid yet: ${trouble}.` : "Waiting for the grid…";
  if (trouble || age > STALE_S) return `No member has answered for ${duration(age)}. This is the last that was seen.${trouble ? ` (${trouble})` : ""}`;
  return grid.cached && `The root, ${grid.root}, is silent, and another node may take over. This is a member's cached copy.`;
}

function showSummary({ root, term, nodes, down }) {
  const troubled = sum(nodes, (node) => node.is_troubled);
  show("summary",
    h("span", {}, "root ", h("strong", {}, root), h("span", { class: "faint" }, `, term ${term}`)),
    h("span", {}, h("strong", {}, plural(nodes.length, "node")), `, ${sum(nodes, (node) => node.is_working)} working`),
    troubled > 0 && h("strong", { class: "suspect reason" }, `${troubled} in trouble`),
    down.length > 0 && h("strong", { class: "down reason" }, `${down.length} down`),
    h("span", {}, h("strong", {}, count(nodes[0].subtree_weight)), " cells/s"));
}

function showEvents({ events }) {
  const item = (event) => h("li", {}, h("span", { class: "faint" }, `${duration(event.seconds_ago + status.age_s)} ago`), h("span", {}, event.text));
  show("events", events.map(item).reverse());
}

function showResults(job) {
  if (job?.key !== results.job) {
    results = { job: job?.key, fields: [], slice: null, curves: null };
    choice.field = 0;
  }
  byId("results").hidden = !job || job.flow !== null;
  showSlice(results.slice, results.fields, choice.field);
  showCurves(results.curves, choice.pointer);
}

function showAll() {
  const { grid } = status, job = chosenJob(), text = notice();
  show("notice", text);
  document.body.classList.toggle("stale", Boolean(text));
  document.querySelector("main").hidden = !grid;
  if (!grid) return;
  document.title = job?.state === "running" ? `${job.percent} ${job.name} · gridtop` : `${grid.root} · gridtop`;
  document.querySelector("main").classList.toggle("many-nodes", grid.nodes.length >= MANY_NODES);
  showSummary(grid);
  showJobs(orderJobs(grid.jobs), job);
  showResults(job);
  showNodes(grid, choice);
  showEvents(grid);
}

async function refreshStatus() {
  try {
    status = await get("status.json");
    failure = null;
  } catch (error) {
    failure = error.name === "Error" ? error.message : "gridtop does not answer. This is the last that was seen.";
  }
  showAll();
}

async function refreshResults() {
  const { job } = results, { field } = choice;
  if (!job || byId("results").hidden || failure) return;
  const keep = () => null; // what is shown stays; the status tells of real trouble
  const [slice, curves] = await Promise.all([get(`slice.json?job=${job}&field=${field}`).catch(keep), get(`curves.json?job=${job}`).catch(keep)]);
  if (job !== results.job || field !== choice.field) return;
  results = { job, fields: slice?.fields ?? results.fields, slice: slice ?? results.slice, curves: curves ?? results.curves };
  showResults(chosenJob());
}

// A tab that nobody looks at asks for nothing, so gridtop stops fetching for it.
async function keepRefreshing() {
  try {
    if (!document.hidden) await refreshStatus().then(refreshResults);
  } finally {
    const isLoading = results.job && !byId("results").hidden && !(results.slice && results.curves) && !notice();
    setTimeout(keepRefreshing, isLoading ? LOADING_REFRESH_MS : REFRESH_MS);
  }
}

function onClick({ target }) {
  const { job, fold, node } = target.closest("[data-job], [data-fold], [data-node]")?.dataset ?? {};
  if (job) choice.job = job;
  else if (fold) choice.folded.delete(fold) || choice.folded.add(fold);
  else if (node) choice.node = choice.node === node ? null : node;
  else return;
  showAll();
  if (target.matches(".tile")) document.querySelector("tr.chosen")?.scrollIntoView({ block: "nearest" });
}

function onInput({ target }) {
  if (target.id === "field") {
    choice.field = Number(target.value);
    results.slice = null;
  }
  Object.assign(choice, { filter: byId("filter").value.trim(), sort: byId("sort").value, hasZones: byId("zones").checked });
  showAll();
}

function onPointer({ type, target, clientX }) {
  const box = type === "pointerleave" ? null : target.closest("svg")?.getBoundingClientRect();
  choice.pointer = box ? (clientX - box.left) / box.width : null;
  showCurves(results.curves, choice.pointer);
}

document.addEventListener("click", onClick);
for (const type of ["input", "change"]) document.addEventListener(type, onInput);
for (const type of ["pointermove", "pointerleave"]) byId("curves").addEventListener(type, onPointer);
window.addEventListener("pageshow", onInput); // a browser may restore what the controls held
keepRefreshing();
