// A table that sorts and filters. Only the rows on show are elements, so any length is quick.

import { address, linkTo, remember } from "./address.js";
import { element, note, percentOf, section, styled } from "./dom.js";
import { fitted } from "./labels.js";
import { count, mostOf, sumOf, UNITS } from "./units.js";

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const MOST_LETTERS = 110;

/** `a.c:9` comes before `a.c:10`. */
const byText = new Intl.Collator("en", { numeric: true }).compare;

const isText = (column) => column.unit === "text";

function shownValue(column, row) {
  const value = column.value(row);
  if (value === null || value === undefined) return "";
  return column.text?.(row) ?? (typeof value === "number" ? UNITS[column.unit](value) : value);
}

function cellOf(column, row, largest) {
  const value = column.value(row);
  if (column.unit === "bar") {
    const bar = element("div", {
      className: column.isSigned ? (value > 0 ? "grew" : "shrank") : "",
    });
    return element("td", { className: "bar" }, styled(bar, { width: percentOf(Math.abs(value), largest) }));
  }
  const text = shownValue(column, row);
  const thing = text && column.thing?.(row);
  const short = column.isWhole ? text : fitted(text, MOST_LETTERS);
  const cell = element("td", {}, element("span", {}, thing ? linkTo(thing, short) : short));
  cell.dataset.title = text && column.title;
  const length = text.length < 30 ? "short" : column.isWhole ? "whole" : "long";
  if (isText(column)) Object.assign(cell, { className: `name ${length}`, title: text });
  else if (text.includes(" to ")) return cell;
  else if (text.startsWith("+")) cell.className = "grew";
  else if (text.startsWith("-")) cell.className = "shrank";
  return cell;
}

function sortedBy(column, rows, isDescending) {
  // Blanks and words go last among figures, either way.
  const keyed = rows.map((row) => [column.value(row), row]);
  const isSortable = ([key]) => typeof key === (isText(column) ? "string" : "number");
  const sign = isDescending ? -1 : 1;
  const sorted = keyed.filter(isSortable).sort(([a], [b]) => sign * (isText(column) ? byText(a, b) : a - b));
  return [...sorted, ...keyed.filter((pair) => !isSortable(pair))].map(([, row]) => row);
}

/**
 * A column has a `title`, a `unit` and a `value` for each row. It may have the `text` to show for a value, the
 * `thing` that a cell links to, the `aliases` that a filter finds too, and a `total`: `true` for the sum, or the text for it while nothing is filtered.
 */
export function tableSection({
  key,
  title,
  order,
  columns,
  rows,
  notes = [],
  isWorse,
  first = FIRST_ROWS,
  empty = "None.",
}) {
  if (!rows.length)
    return section(
      key,
      title,
      null,
      element("p", {}, empty),
      notes.map((text) => note(text)),
    );
  const given = (name) => address().get(`${key}.${name}`) ?? "";
  const state = {
    sort: given("sort"),
    filter: given("filter"),
    rows: Number(given("rows")) || 0,
  };
  const largest = columns.map((column) => column.unit === "bar" && mostOf(rows, (row) => Math.abs(column.value(row))));
  const telling = ["change", "new"].map((name) => columns.findIndex((column) => column.title === name));
  const leadingFigure = telling.find((place) => place >= 0) ?? columns.findIndex((column) => !isText(column));
  let searched;

  function matching() {
    const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return rows;
    const names = columns.filter(isText);
    searched ??= rows.map((row) =>
      names
        .flatMap((column) => [column.value(row) ?? "", ...(column.aliases?.(row) ?? [])])
        .join("\n")
        .toLowerCase(),
    );
    return rows.filter((_, index) => words.every((word) => searched[index].includes(word)));
  }

  function line(cells, className = "") {
    cells[leadingFigure]?.classList.add("leading");
    return element("tr", { className }, cells);
  }

  function totalLine(shown) {
    const isAll = shown.length === rows.length;
    const cells = columns.map(({ total, unit, value, title: name }) => {
      const sum = () => UNITS[unit](sumOf(shown, value));
      const text = !total ? "" : isAll && total !== true ? total : sum();
      const cell = element("td", {}, element("span", {}, text));
      cell.dataset.title = text && name;
      return cell;
    });
    const label = isAll ? "total" : `total of ${count(shown.length)} that match`;
    cells[Math.max(0, columns.findIndex(isText))] = element("td", { className: "name" }, label);
    return columns.some((column) => column.total) && shown.length && rows.length > 1 ? line(cells) : "";
  }

  function draw() {
    const isDescending = state.sort.startsWith("-");
    const sorted = state.sort && columns.find((column) => column.title === state.sort.replace(/^-/, ""));
    const shown = sorted ? sortedBy(sorted, matching(), isDescending) : matching();
    const limit = state.rows || first;
    const lineOf = (row) =>
      line(
        columns.map((column, index) => cellOf(column, row, largest[index])),
        isWorse?.(row) ? "worse" : "",
      );
    body.replaceChildren(...shown.slice(0, limit).map(lineOf));
    foot.replaceChildren(totalLine(shown));
    status.textContent = shown.length ? "" : `Nothing matches “${state.filter.trim()}”.`;
    sorting.textContent = rows.length > 1 && (sorted || order) ? `by ${sorted ? sorted.title : order}` : "";
    more.hidden = shown.length <= limit;
    more.textContent = `Show more (${count(shown.length - limit)} left)`;
    heads.forEach((head, index) => {
      head.ariaSort = columns[index] !== sorted ? null : isDescending ? "descending" : "ascending";
    });
  }

  function update(name, value, amends) {
    state[name] = value;
    remember({ [`${key}.${name}`]: value }, amends);
    draw();
  }

  const heads = columns.map((column) => {
    const [usual, reverse] = isText(column) ? [column.title, `-${column.title}`] : [`-${column.title}`, column.title];
    const onclick = () => update("sort", state.sort === usual ? reverse : usual);
    const button = column.unit !== "bar" && element("button", { onclick }, column.title);
    return element("th", { className: isText(column) ? "name" : "", scope: "col" }, button);
  });
  const [body, foot] = [element("tbody"), element("tfoot")];
  const sorting = element("small");
  const status = element("p", { role: "status" });
  const showMore = () => update("rows", (state.rows || first) + MORE_ROWS, true);
  const more = element("button", { className: "more", onclick: showMore });
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    ariaLabel: `Filter: ${title}`,
  });
  Object.assign(filter, {
    value: state.filter,
    hidden: rows.length < 2 && !state.filter,
  });
  // One stretch of typing is one step for Back.
  let isTyping = false;
  filter.oninput = () => {
    update("filter", filter.value, isTyping);
    isTyping = true;
  };
  filter.onblur = () => {
    isTyping = false;
  };
  draw();
  const grid = element("table", { className: "list" }, element("thead", {}, element("tr", {}, heads)), body, foot);
  const frame = element("div", { className: "scroll" }, grid);
  return section(
    key,
    [title, " ", sorting],
    filter,
    frame,
    status,
    more,
    notes.map((text) => note(text)),
  );
}
