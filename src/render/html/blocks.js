// The paragraphs and tables of a document, which every command's page has.

import { linkTo } from "./address.js";
import { element, styled, withCode } from "./dom.js";
import { fitted } from "./labels.js";
import { build, data, find, functionCalled, passCalled, placeCalled } from "./model.js";
import { tableSection } from "./tables.js";
import { tipped } from "./tooltip.js";
import { percent, UNITS } from "./units.js";

/** What a name in a column of this title is. */
const FINDERS = {
  pass: passCalled,
  "grown by": passCalled,
  function: functionCalled,
  "source function": functionCalled,
  "most in": functionCalled,
  template: (name) => find("template", name),
  target: (name) => find("target", name),
  directory: (name) => find("directory", name),
  ...Object.fromEntries(
    ["file", "header", "line", "at", "defined at", "compiled in", "included at", "requested at"].map((title) => [
      title,
      placeCalled,
    ]),
  ),
};

function columnOf({ title, unit, cells, total }) {
  const value = (row) => (Array.isArray(cells[row]) ? cells[row][1] : cells[row]);
  const finder = build && unit === "text" && FINDERS[title];
  return {
    title,
    unit,
    value,
    text: (row) => (Array.isArray(cells[row]) ? cells[row][0] : undefined),
    thing: finder ? (row) => finder(cells[row]) : undefined,
    total: typeof total === "number" && unit in UNITS ? UNITS[unit](total) : undefined,
    isSigned: Boolean(data.verdict),
  };
}

export function documentTable({ key, title, order, rows, columns, notes, worse }, first) {
  const marked = new Set(worse);
  return tableSection({
    key,
    title,
    order,
    notes,
    rows: [...Array(rows).keys()],
    columns: columns.map(columnOf),
    isWorse: (row) => marked.has(row),
    first: first || (build ? undefined : 30),
  });
}

function barElement(parts) {
  const part = ([name, share]) => {
    const className = name === "the rest" ? "outside" : name.replace(" ", "");
    const text = `${name} ${percent(share)}`;
    return tipped(styled(element("div", { className }, element("span", {}, text)), { flex: share }), text);
  };
  return element("div", { className: "split" }, parts.map(part));
}

export function cardElement({ rank, title, figure, place, next, detail }, subjects = []) {
  const here = build && place && placeCalled(place);
  const links = subjects.filter((thing) => thing !== here).map((thing) => linkTo(thing, fitted(thing.name, 40)));
  if (place) links.unshift(here ? linkTo(here, place) : element("span", {}, place));
  const more = element(
    "details",
    {},
    element("summary", {}, "Detail"),
    detail.map((text) => element("p", {}, withCode(text))),
  );
  return element(
    "article",
    { className: "card" },
    element("h3", {}, element("span", {}, `${rank}. ${fitted(title, 90)}`), element("strong", {}, figure)),
    links.length > 0 && element("p", { className: "places" }, links),
    element("p", {}, withCode(`Next: ${next}.`)),
    detail.length > 0 && more,
  );
}

export function blockElement({ table, image, command, heading, paragraph, bar, card }) {
  if (table) return documentTable(table);
  if (bar) return barElement(bar);
  if (card) return cardElement(card);
  if (image) {
    const src = `data:image/svg+xml,${encodeURIComponent(image)}`;
    const plot = element("img", { src, alt: "A plot of the figures in the tables" });
    return element("div", { className: "scroll", tabIndex: 0 }, plot);
  }
  if (command) return element("pre", {}, command);
  if (heading) return element("h2", {}, heading);
  return element("p", { className: paragraph.startsWith("Warning: ") ? "warning" : "" }, withCode(paragraph));
}

export const tableCalled = (key) => data.blocks.find((block) => block.table?.key === key)?.table;
