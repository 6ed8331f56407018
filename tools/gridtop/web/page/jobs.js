// The jobs, with their progress, their forecast and what holds them back.

import { classes, h, note, percentOf, show } from "./dom.js";
import { clock, duration } from "./format.js";

// Running jobs first, then those that will run, then the rest from the newest.
export function orderJobs(jobs) {
  const active = jobs.filter((job) => job.is_active);
  const runs = (job) => job.state === "running";
  return [...active.filter(runs), ...active.filter((job) => !runs(job)), ...jobs.filter((job) => !job.is_active).reverse()];
}

const isBound = (job) => job.may_end_sooner && !job.expected_steps;

function percentText(job) {
  if (job.percent === "-") return "open-ended";
  return job.percent.replace("~", "about ").replace(">", "at least ");
}

// A line of time from now on. The band is the interval, and the mark the estimate.
function forecast(job) {
  const { seconds, low, high } = job.eta;
  const at = (time) => percentOf(high > 0 ? time / (1.05 * high) : 0);
  const title = isBound(job) ? "Its until may end it at any time before" : "The band is the forecast's 90% interval";
  return h("span", { class: "forecast", title },
    h("strong", {}, job.time_left),
    h("span", { class: "timeline" },
      h("span", { class: "band", style: `left: ${at(low)}; width: ${at(high - low)}` }),
      !isBound(job) && h("span", { class: "mark", style: `left: ${at(seconds)}` })),
    h("span", { class: "faint" }, isBound(job) ? `ends by ${clock(high)}` : `ends near ${clock(seconds)}`));
}

function card(job, isChosen) {
  const isOpen = isChosen || job.is_active;
  return h("button", { class: classes("job", job.state), "data-job": job.key, "aria-pressed": String(isChosen) },
    h("span", { class: "line" },
      h("strong", { class: "name" }, job.name),
      h("span", { class: "state" }, job.state),
      h("span", { class: "faint grow" }, `${job.id}, by ${job.owner}`),
      h("span", {}, percentText(job))),
    isOpen && job.percent !== "-" && h("span", { class: "progress" }, h("span", { style: `width: ${percentOf(job.fraction)}` })),
    isOpen && h("span", { class: "faint" }, job.pace),
    job.time_left && forecast(job),
    job.starts_in_s !== null && h("span", {}, `planned to start in ${duration(job.starts_in_s)}`),
    job.reason && h("span", { class: "reason" }, job.reason),
    job.hold_up && h("span", { class: "hold-up" }, job.hold_up));
}

export function showJobs(jobs, chosen) {
  show("jobs", jobs.length ? jobs.map((job) => card(job, job === chosen)) : note("No jobs. gridctl submit JOB adds one."));
}
