// The nodes: a tile for each, the tree or a list of them, and the details of one. It arranges as roster.c does.

import { classes, h, note, percentOf, show } from "./dom.js";
import { count, duration, percent, sum } from "./format.js";

const DEEPEST_INDENT = 8;
const LEAST_TILES = 9; // fewer nodes are seen at a glance in the table

const byText = new Intl.Collator("en", { numeric: true }).compare;
const RANKS = {
  state: (node) => node.urgency,
  name: () => 0,
  weight: (node) => node.weight,
  share: (node) => node.share,
  busy: (node) => (node.cells ? node.busy : -1),
};

function passes(node, filter) {
  const text = [node.name, node.zone, node.address, node.state, node.reason, ...node.devices].join(" ").toLowerCase();
  const holds = (word) => (word.startsWith("!") ? word === "!" || !text.includes(word.slice(1)) : text.includes(word));
  return filter.toLowerCase().split(" ").every(holds);
}

function arrange(nodes, { filter, sort, hasZones }) {
  const rank = RANKS[sort];
  const byZone = (a, b) => (hasZones ? byText(a.zone, b.zone) : 0);
  const byRank = (a, b) => (rank ? rank(b) - rank(a) || byText(a.name, b.name) : 0);
  return nodes.filter((node) => passes(node, filter)).sort((a, b) => byZone(a, b) || byRank(a, b));
}

function zonesOf(nodes) {
  const zones = new Map();
  for (const node of nodes) zones.has(node.zone) ? zones.get(node.zone).push(node) : zones.set(node.zone, [node]);
  return [...zones];
}

function foldButton(key, name, isFolded) {
  return h("button", { class: "fold", "data-fold": key, "aria-expanded": String(!isFolded), "aria-label": `Fold ${name}` });
}

function gauge(text, fraction, kind) {
  return h("td", { class: classes("number gauge", kind), style: `--fill: ${percentOf(fraction)}` }, text);
}

function nodeRow(node, view) {
  const { choice, isTree } = view;
  const folds = isTree && node.descendants > 0, isFolded = folds && choice.folded.has(node.key);
  const depth = isTree ? Math.min(node.depth, DEEPEST_INDENT) : 0;
  const holdsBack = view.blamed.has(node.key);
  const remarks = [holdsBack && "holds its job back", node.reason, node.has_other_build && `version ${node.version}, build ${node.build}`];
  return h("tr", { class: classes("node", node.state, node.key === choice.node && "chosen", holdsBack && "blamed"), "data-node": node.key },
    h("td", { class: "who", style: `--depth: ${depth}` },
      folds ? foldButton(node.key, node.name, isFolded) : h("span", { class: "fold" }),
      h("button", { class: "name", title: node.name }, node.name),
      isFolded && h("span", { class: "faint" }, ` +${node.descendants}`),
      view.jobNames.get(node.key) && h("span", { class: "faint serves" }, ` ${view.jobNames.get(node.key)}`),
      remarks.some(Boolean) && h("div", { class: "remark" }, remarks.filter(Boolean).join("; "))),
    h("td", {}, h("span", { class: "state" }, node.state)),
    h("td", { class: "number" }, count(node.weight)),
    h("td", { class: "number wide faint" }, node.descendants ? count(node.subtree_weight) : ""),
    gauge(node.cells ? percent(node.share, 1) : "–", node.share / view.largestShare, "share"),
    gauge(node.cells ? percent(node.busy) : "–", node.cells ? node.busy : 0));
}

function zoneRows([name, nodes], view) {
  const key = `zone ${name}`, isFolded = view.choice.folded.has(key);
  const computing = nodes.filter((node) => node.cells);
  const servesOneJob = new Set(computing.map((node) => node.job)).size === 1;
  const heading = h("tr", { class: "zone" },
    h("td", { class: "who" }, foldButton(key, name, isFolded), name),
    h("td", { title: "working nodes" }, `${sum(nodes, (node) => node.is_working)} of ${nodes.length}`),
    h("td", { class: "number" }, count(sum(nodes, (node) => node.weight))),
    h("td", { class: "wide" }),
    h("td", { class: "number" }, servesOneJob ? percent(sum(nodes, (node) => node.share), 1) : "–"),
    h("td", { class: "number" }, computing.length ? percent(sum(computing, (node) => node.busy) / computing.length) : "–"));
  return [heading, isFolded ? [] : nodes.map((node) => nodeRow(node, view))];
}

function unfolded(nodes, folded) {
  const shown = [];
  for (let index = 0; index < nodes.length; index += 1 + (folded.has(nodes[index].key) ? nodes[index].descendants : 0))
    shown.push(nodes[index]);
  return shown;
}

function table(nodes, view) {
  const heading = (text, title, kind) => h("th", { class: classes("number", kind), title }, text);
  const rows = view.choice.hasZones
    ? zonesOf(nodes).map((zone) => zoneRows(zone, view))
    : (view.isTree ? unfolded(nodes, view.choice.folded) : nodes).map((node) => nodeRow(node, view));
  return h("table", {},
    h("thead", {}, h("tr", {}, h("th", { class: "who" }, "Node"), h("th", {}, "State"),
      heading("Weight", "measured cell updates a second"),
      heading("Subtree", "its weight and that of the nodes below it", "wide"),
      heading("Share", "its part of the cells of its job"),
      heading("Busy", "the part of recent time that it computed"))),
    h("tbody", {}, rows));
}

function tile(node, view) {
  return h("span", {
    class: classes("tile", node.state, node.key === view.choice.node && "chosen", view.blamed.has(node.key) && "blamed"),
    style: `--fill: ${percentOf(node.cells && node.state === "working" ? node.busy : 1)}`,
    title: `${node.name}: ${node.state}${node.cells ? `, ${percent(node.busy)} busy` : ""}`,
    "data-node": node.key,
  });
}

function legend(nodes) {
  const states = [...new Set([...nodes].sort((a, b) => a.urgency - b.urgency).map((node) => node.state))];
  return h("div", { class: "legend" }, states.map((state) =>
    h("span", { class: state }, h("span", { class: "state" }, `${sum(nodes, (node) => node.state === state)} ${state}`))));
}

function detail(node) {
  const { bytes_per_second: rate, delay_seconds: delay } = node.link;
  const change = node.forecast.changes_in_s;
  const facts = [
    node.address, `zone ${node.zone}`, node.parent !== null && `under ${node.parent}`, node.devices.join(", ") || "no devices",
    rate > 0 && `link ${count(rate)}B/s, ${(1000 * delay).toPrecision(2)} ms`, `version ${node.version}`,
    change !== null && `its user should ${node.state === "away" ? "go" : "come"} in ${duration(change)}`,
  ];
  return h("p", {}, h("strong", {}, node.name), " ", h("span", { class: "faint" }, facts.filter(Boolean).join(" · ")));
}

// A share is of the node's main job, so where there are several jobs, each node names that one and then its others.
function jobNames({ jobs, nodes }) {
  const served = nodes.map((node) => [
    ...jobs.filter((job) => job.key === node.job),
    ...jobs.filter((job) => job.key !== node.job && node.jobs.some((seat) => seat.id === job.id)),
  ]);
  if (new Set(served.flat()).size < 2) return new Map();
  return new Map(nodes.map((node, i) => [node.key, served[i].map((job) => job.name).join(", ")]));
}

function downLine(node) {
  return h("p", { class: "down" }, h("strong", {}, node.name), " ", h("span", { class: "state" }, "down"),
    ` for ${duration(node.seconds_ago)}: ${node.reason} `,
    h("span", { class: "faint" }, `(since ${new Date(node.since).toLocaleString()})`));
}

export function showNodes(grid, choice) {
  const nodes = arrange(grid.nodes, choice);
  const view = {
    choice,
    isTree: choice.sort === "tree" && !choice.hasZones && !choice.filter,
    jobNames: jobNames(grid),
    blamed: new Set(grid.jobs.map((job) => job.held_by)),
    largestShare: Math.max(...grid.nodes.map((node) => node.share)) || 1,
  };
  const tiles = [h("div", { class: "tiles" }, nodes.map((node) => tile(node, view))), legend(nodes)];
  show("tiles", grid.nodes.length >= LEAST_TILES && tiles);
  show("nodes", nodes.length ? table(nodes, view) : note("No node matches the filter."));
  const chosen = grid.nodes.find((node) => node.key === choice.node);
  show("detail", chosen && detail(chosen));
  show("down", grid.down.map(downLine).reverse());
}
