// The first screen of a report: where the time went, the findings, and a chart.

import { blockElement, cardElement } from "./blocks.js";
import { element } from "./dom.js";
import { data, find, functionCalled, passCalled, placeCalled } from "./model.js";
import { timeRoots } from "./trees.js";
import { time } from "./units.js";
import { treemapSection } from "./zoom.js";

/** What a finding speaks of. */
function subjects({ path, name, cause, function: called }) {
  const named = [name, cause].map((text) => passCalled(text) ?? find("template", text) ?? placeCalled(text));
  const things = [functionCalled(called), ...named, placeCalled(path.replace(/^\//, ""))];
  return [...new Set(things)].filter(Boolean);
}

/** `blocks` are the document's, without the tables that have a tab. */
export function firstScreen(blocks) {
  const split = blocks.findIndex((block) => block.bar) + 1;
  const cards = blocks.flatMap(({ card }) => (card ? cardElement(card, subjects(data.findings[card.rank - 1])) : []));
  const roots = timeRoots();
  const findings =
    cards.length > 0 && element("section", { id: "findings" }, element("h2", {}, "What would save the most?"), cards);
  const chart =
    Object.keys(roots).length > 0 &&
    treemapSection({ key: "treemap", title: "Where did the time go?", roots, show: time });
  const others = (some) => some.filter((block) => !block.card && block.heading !== "How much time?").map(blockElement);
  return [
    ...others(blocks.slice(0, split)),
    element("div", { className: "abreast" }, findings, chart),
    ...others(blocks.slice(split)),
  ];
}
