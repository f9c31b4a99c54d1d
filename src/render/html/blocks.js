// The paragraphs and tables of a document, which every command's page has.

import { element } from "./dom.js";
import { build, data, find, functionCalled, passCalled, placeCalled } from "./model.js";
import { tableSection } from "./tables.js";
import { UNITS } from "./units.js";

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

export function documentTable({ key, title, rows, columns, notes, worse }, first) {
  const marked = new Set(worse);
  return tableSection({
    key,
    title,
    notes,
    rows: [...Array(rows).keys()],
    columns: columns.map(columnOf),
    isWorse: (row) => marked.has(row),
    first: first || (build ? undefined : 30),
  });
}

/** Sentences have their commands between backticks. */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));

export function blockElement({ table, image, command, heading, paragraph }) {
  if (table) return documentTable(table);
  if (image) {
    const src = `data:image/svg+xml,${encodeURIComponent(image)}`;
    return element("img", { src, alt: "A plot of the figures in the tables" });
  }
  if (command) return element("pre", {}, command);
  if (heading) return element("h2", {}, heading);
  return element("p", { className: paragraph.startsWith("Warning: ") ? "warning" : "" }, withCode(paragraph));
}

export const tableCalled = (key) => data.blocks.find((block) => block.table?.key === key)?.table;
