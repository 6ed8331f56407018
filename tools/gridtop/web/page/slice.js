// The middle slice of a field, and its colour bar.

import { h, note, show } from "./dom.js";
import { numbers } from "./format.js";

function colourBar({ low, high, colours }) {
  const isFlat = low === high;
  const paint = isFlat ? colours[colours.length >> 1] : `linear-gradient(to right, ${colours.join(", ")})`;
  return [
    h("div", { class: "colour-bar", style: `background: ${paint}` }),
    h("div", { class: "ticks" }, numbers(isFlat ? [low] : [low, low / 2 + high / 2, high]).map((text) => h("span", {}, text))),
  ];
}

function figure(picture) {
  const what = picture.is_length ? `length of ${picture.field}` : picture.field;
  const caption = `${what}${picture.plane === null ? "" : `[${picture.plane}, :, :]`} at step ${picture.step}`;
  return h("figure", {},
    h("img", { src: `data:image/png;base64,${picture.png}`, alt: caption }),
    colourBar(picture),
    h("figcaption", { class: "faint" }, caption));
}

// `slice` is null while it loads.
export function showSlice(slice, fields, chosen) {
  const option = (name, index) => h("option", { value: index, selected: index === chosen && "" }, name);
  const absence = slice ? "The grid holds no checkpoint or snapshot of this job yet." : "Loading…";
  show("slice",
    h("div", { class: "heading" }, h("h2", {}, "Slice"),
      fields.length > 1 && h("select", { id: "field", "aria-label": "Field" }, fields.map(option))),
    slice?.picture ? figure(slice.picture) : note(absence));
}
