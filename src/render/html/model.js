// The recording, as the sheets of views/explorer have it, and what follows from them.

import { sumOf } from "./units.js";

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);

export const data = embedded("data");
export const build = data.charts.build;
const sheets = embedded("sheets");

function once(make) {
  let made;
  return () => {
    made ??= make();
    return made;
  };
}

/** The sheets of things that have a view. */
const KINDS = {
  files: "file",
  passes: "pass",
  headers: "header",
  templates: "template",
  functions: "function",
  steps: "step",
};

/** Rows stay arrays, behind getters: making an object of each would take seconds. */
function rowClass(key) {
  class Row {
    constructor(cells) {
      this.cells = cells;
    }
  }
  const getter = (name, get) => Object.defineProperty(Row.prototype, name, { get, configurable: true });
  sheets[key].columns.split(" ").forEach((column, index) => {
    const [name, target] = column.split(":");
    getter(name, function () {
      return target ? read(target).byId.get(this.cells[index]) : this.cells[index];
    });
  });
  Row.prototype.kind = KINDS[key];
  getter("key", function () {
    if (key === "steps") return `${this.id}`;
    if (key === "passes" && this.stage !== "optimizer") return `${this.name} (${this.stage})`;
    return key === "headers" ? this.path : this.name;
  });
  return Row;
}

const opened = new Map();

function read(key) {
  if (!opened.has(key)) {
    const Row = sheets[key] && rowClass(key);
    const all = sheets[key]?.rows.map((cells) => new Row(cells)) ?? [];
    const hasIds = sheets[key]?.columns.startsWith("id ");
    if (hasIds) all.sort((a, b) => a.cells[0] - b.cells[0]);
    opened.set(key, {
      all,
      byId: new Map(hasIds ? all.map((row) => [row.cells[0], row]) : []),
    });
  }
  return opened.get(key);
}

export const rowsOf = (key) => read(key).all;

export const hasRows = (key) => sheets[key]?.rows.length > 0;

/** The time of the slowest row for which the page had no room. */
export const cutOf = (key) => sheets[key]?.cut;

export const wholeName = (instance) => instance.name ?? instance.function.name;

export function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (key === undefined || key === null) continue;
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  return groups;
}

/** A figure that no row has stays unknown. */
function sums(rows, figures) {
  const sum = (key) => (rows.some((row) => row[key] !== null) ? sumOf(rows, (row) => row[key]) : null);
  return Object.fromEntries(figures.map((key) => [key, sum(key)]));
}

export const slowestFirst = (rows) => rows.toSorted((a, b) => b.time - a.time);

/** A row for each `thing`, with the sums of `figures`, and the slowest of its `rows` first. */
export function totalsBy(rows, thingOf, figures) {
  const groups = [...groupBy(rows, thingOf)];
  return slowestFirst(
    groups.map(([thing, own]) => ({
      thing,
      rows: slowestFirst(own),
      ...sums(own, figures),
    })),
  );
}

const SPLIT = ["time", "front", "optimizer", "backend", "link"];
export const [COMPILER, WATCHED, COORDINATOR] = [0, 1, 2];

/** With the programs that had no plugin, which targets and directories have too. */
export const allWork = once(
  () => build.time + sumOf(rowsOf("steps"), (step) => (step.role === WATCHED ? step.time : 0)),
);

export const targets = once(() => {
  const groups = groupBy(rowsOf("steps"), (step) => (step.role === COORDINATOR ? null : step.target));
  const target = ([name, steps]) => ({
    kind: "target",
    key: name,
    name,
    steps,
    ...sums(steps, SPLIT),
  });
  return slowestFirst([...groups].map(target));
});

export const parentOf = (path) => (path.includes("/") ? path.slice(0, path.lastIndexOf("/")) || "/" : ".");

/** By name, each with the `sources` in and below it. A compile that had no plugin is known only as a step. */
export const directories = once(() => {
  const all = new Map();
  const directory = (name) => {
    if (!all.has(name)) {
      const parent = name === "." ? null : directory(name === "/" ? "." : parentOf(name));
      all.set(name, {
        kind: "directory",
        key: name,
        name,
        parent,
        inner: [],
        own: [],
        sources: [],
      });
      parent?.inner.push(all.get(name));
    }
    return all.get(name);
  };
  const watched = rowsOf("steps").filter((step) => step.role === WATCHED && step.source);
  for (const source of [...rowsOf("files"), ...watched]) {
    const home = directory(parentOf(source.source ?? source.name));
    home.own.push(source);
    for (let above = home; above; above = above.parent) above.sources.push(source);
  }
  for (const one of all.values()) Object.assign(one, sums(one.sources, SPLIT));
  return all;
});

const byKey = (things) => once(() => new Map(things().map((thing) => [thing.key, thing])));
const INDEXES = {
  ...Object.fromEntries(Object.entries(KINDS).map(([key, kind]) => [kind, byKey(() => rowsOf(key))])),
  target: byKey(targets),
  directory: directories,
};

export const find = (kind, key) => INDEXES[kind]?.().get(key);

const instancesByFunction = once(() => groupBy(rowsOf("instances"), (row) => row.function));
const instancesByName = once(() => new Map(rowsOf("instances").map((row) => [wholeName(row), row.function])));

export const instancesOf = (it) => instancesByFunction().get(it) ?? [];

export const functionCalled = (name) => find("function", name) ?? instancesByName().get(name);

export const passCalled = (name) => rowsOf("passes").find((pass) => pass.name === name);

export const pathOf = (thing) => thing.path ?? build.root + thing.name;

export const isACrate = (file) => !pathOf(file).startsWith("/");

const lastPart = (path) => path.slice(path.lastIndexOf("/") + 1);
const placesByName = once(() => groupBy([...rowsOf("files"), ...rowsOf("headers")], (it) => lastPart(pathOf(it))));

/** The one file or header that a text such as `src/a.h:12` or `<vector>` means. */
export function placeCalled(text) {
  const name = text.replace(/(:\d+| \(-include\))$/, "");
  const path = name.replace(/^<(.*)>$/, "$1");
  const fitting = (placesByName().get(lastPart(path)) ?? []).filter((it) => `/${pathOf(it)}`.endsWith(`/${path}`));
  return fitting.find((it) => it.name === name) ?? (fitting.length === 1 ? fitting[0] : undefined);
}
