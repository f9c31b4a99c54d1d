// The trees that zoom.js draws. In a treemap, a node's children add up to it.

import { scopesOf } from "./labels.js";
import { build, COMPILER, directories, groupBy, rowsOf, totalsBy, wholeName } from "./model.js";
import { sumOf } from "./units.js";

const nodeOf = (thing, value, part, children) => ({
  name: thing.name,
  id: thing.key,
  thing,
  value,
  part,
  children,
});

/** Adds what `nodes` leave of `whole`. Clocks are read apart, so parts can exceed it a little: they are cut to fit. */
function filled(whole, nodes, name = "the rest", part = "outside") {
  let left = whole;
  const cut = nodes.map((node) => {
    const value = Math.min(node.value, left);
    left -= value;
    return { ...node, value };
  });
  return cut.some((node) => node.value > 0) ? [...cut, { name, value: left, part }] : [];
}

/** The parts of a file, a step or the build. `inside` may divide each further. */
function partsOf(split, inside = {}) {
  const parts = [
    { name: "front end", value: split.front, part: "frontend" },
    { name: "optimizer", value: split.optimizer, part: "optimizer" },
    { name: "back end", value: split.backend, part: "backend" },
    { name: "linking", value: split.link, part: "linking" },
  ];
  const divided = (node) => ({
    ...node,
    children: () => filled(node.value, inside[node.part]?.() ?? [], "the rest", node.part),
  });
  return filled(split.time, parts.map(divided), "elsewhere");
}

function mainPart({ front = 0, optimizer, backend, link = 0, time }) {
  const parts = {
    frontend: front,
    optimizer,
    backend,
    linking: link,
    outside: time - front - optimizer - backend - link,
  };
  return Object.keys(parts).reduce((most, part) => (parts[part] > parts[most] ? part : most));
}

export const partOfPass = (pass) => (pass.stage === "back end" ? "backend" : "optimizer");
export const lazyGroups = (sheet, keyOf) => {
  let groups;
  return (key) => {
    groups ??= groupBy(rowsOf(sheet), keyOf);
    return groups.get(key) ?? [];
  };
};
const hotspotsOfPass = lazyGroups("hotspots", (row) => row.pass);
const hotspotsOfFunction = lazyGroups("hotspots", (row) => row.function);
const functionsOfFile = lazyGroups("fileFunctions", (row) => row.file);
const includesOfFile = lazyGroups("fileIncludes", (row) => row.file);
const includesBelow = lazyGroups("includes", (row) => row.parent ?? "");

function passNode(pass) {
  const part = partOfPass(pass);
  const onFunctions = () => hotspotsOfPass(pass).map((row) => nodeOf(row.function, row.time, part));
  return nodeOf(pass, pass.time, part, () => filled(pass.time, onFunctions(), "the rest", part));
}

const partOfFunction = (it) => (2 * it.backend > it.time ? "backend" : "optimizer");

function functionNode(it) {
  const passes = () => hotspotsOfFunction(it).map((row) => nodeOf(row.pass, row.time, partOfPass(row.pass)));
  return nodeOf(it, it.time, partOfFunction(it), () => filled(it.time, passes()));
}

/** The functions of one namespace, class or crate are one node, so that the many small ones have a name too. */
function byScope(nodes, depth = 0) {
  const groups = [...groupBy(nodes, (node) => scopesOf(node.name)[depth] ?? node)];
  if (groups.length === 1 && nodes.length > 1) return byScope(nodes, depth + 1);
  return groups.map(([name, own]) => {
    if (own.length === 1) return own[0];
    return {
      name,
      value: sumOf(own, (node) => node.value),
      part: own[0].part,
      children: () => byScope(own, depth + 1),
    };
  });
}

export const rootOfAll = (name, nodes) => ({ name, value: sumOf(nodes, (node) => node.value), children: () => nodes });

function insideFile(file) {
  const headers = () =>
    totalsBy(includesOfFile(file), (row) => row.include.header, ["self"]).map((row) =>
      nodeOf(row.thing, row.self, "frontend"),
    );
  const functions = totalsBy(functionsOfFile(file), (row) => row.instance?.function, ["time"]);
  const inPasses = file.optimizer + file.backend;
  const nodes = [
    {
      name: "front end",
      value: file.front,
      part: "frontend",
      children: () => filled(file.front, headers(), "the rest", "frontend"),
    },
    ...filled(
      inPasses,
      functions.map((row) => nodeOf(row.thing, row.time, partOfFunction(row.thing))),
      "the rest of the passes",
    ),
  ];
  return functions.length ? filled(file.time, nodes, "elsewhere") : partsOf(file, { frontend: headers });
}

export const fileNode = (file) => nodeOf(file, file.time, mainPart(file), () => insideFile(file));

const byLastPart = (node) => ({ ...node, name: node.name.slice(node.name.lastIndexOf("/") + 1) || "/" });

const isFile = (source) => source.kind === "file";

export function directoryNode(directory) {
  const value = sumOf(directory.sources.filter(isFile), (file) => file.time);
  const children = () =>
    [...directory.inner.map(directoryNode), ...directory.own.filter(isFile).map(fileNode)].map(byLastPart);
  return nodeOf(directory, value, mainPart(directory), children);
}

function stepNode(step) {
  if (step.role !== COMPILER) return nodeOf(step, step.time, "watched");
  return nodeOf(step, step.time, mainPart(step), () => partsOf(step));
}

/** The ways to divide the build's processor time that have something to show. */
export function timeRoots() {
  const root = (nodes) => () => {
    const all = nodes();
    const value = build.isPartial ? sumOf(rowsOf("files"), (file) => file.time) : build.time;
    const name = build.isPartial ? "What the filter lets through" : "All compiles";
    return { name, value, children: () => filled(value, all) };
  };
  const passes = (part) =>
    rowsOf("passes")
      .filter((pass) => partOfPass(pass) === part)
      .map(passNode);
  const inside = {
    frontend: () =>
      build.phases.map(([name, value]) => ({
        name,
        value,
        part: "frontend",
      })),
    optimizer: () => [...passes("optimizer"), { name: "passtat's own work", value: build.overhead, part: "optimizer" }],
    backend: () => passes("backend"),
  };
  const byStep = () => {
    const [compilers, others] = [true, false].map((wanted) =>
      rowsOf("steps")
        .filter((step) => (step.role === COMPILER) === wanted)
        .map(stepNode),
    );
    const value = build.time + sumOf(others, (node) => node.value);
    const name = others.length ? "All compiles, and the other programs" : "All compiles";
    return {
      name,
      value,
      children: () => [...filled(build.time, compilers), ...others],
    };
  };
  const ways = [
    [
      "by pass",
      build.time > 0,
      root(() => (build.isPartial ? rowsOf("passes").map(passNode) : partsOf(build, inside))),
    ],
    ["by file", rowsOf("files").length, root(() => directoryNode(directories().get(".")).children())],
    [
      "by function",
      rowsOf("functions").length,
      () => rootOfAll("The passes on functions", byScope(rowsOf("functions").map(functionNode))),
    ],
    [
      "by header",
      !build.isPartial && rowsOf("headers").length,
      () =>
        rootOfAll(
          "Reading headers",
          rowsOf("headers").map((it) => nodeOf(it, it.self, "frontend")),
        ),
    ],
    ["by step", rowsOf("steps").length, byStep],
  ];
  return Object.fromEntries(ways.filter(([, hasAny]) => hasAny).map(([name, , make]) => [name, make]));
}

export function bytesRoots() {
  const symbolNode = (row) => {
    const name = row.name ?? wholeName(row.instance);
    return {
      name,
      value: row.bytes,
      thing: row.instance?.function,
      part: row.section.startsWith(".text") ? "code" : "data",
    };
  };
  const root = (groupOf) => () => {
    const groups = [...groupBy(rowsOf("symbols"), groupOf)].map(([group, rows]) => {
      const [value, part] = [sumOf(rows, (row) => row.bytes), symbolNode(rows[0]).part];
      const node = typeof group === "string" ? { name: group, value, part } : nodeOf(group, value, part);
      return {
        ...node,
        children: () => (rows.length > 1 || group.kind === "file" ? rows.map(symbolNode) : []),
      };
    });
    const value = build.areAllBytes ? build.bytes : sumOf(groups, (group) => group.value);
    const children = () => filled(value, groups, "outside these symbols");
    return {
      name: build.areAllBytes ? "All that is loaded" : "What the filter lets through",
      value,
      children,
    };
  };
  return {
    "by file": root((row) => row.file ?? row.source ?? "(unknown source)"),
    "by symbol": root((row) => row.instance?.function ?? row.name),
    "by section": root((row) => row.section),
  };
}

/** The includes of the whole build, or of some `files`. */
export function includeRoot(files) {
  const own =
    files &&
    new Map(
      totalsBy(files.flatMap(includesOfFile), (row) => row.include, ["time"]).map((row) => [row.thing, row.time]),
    );
  const below = (parent) =>
    includesBelow(parent)
      .filter((row) => !own || own.has(row))
      .map((row) =>
        nodeOf(row.header, own?.get(row) ?? row.time, row.header.isDirect ? "own" : "inner", () => below(row)),
      );
  return rootOfAll("All includes", below(""));
}

/** For the page of `passtat size`. Each symbol is its name, bytes, file and section. */
export function sizeRoots({ whole, symbols }) {
  const nodeOfSymbol = ([name, value, , section]) => ({
    name,
    value,
    part: section.startsWith(".text") ? "code" : "data",
  });
  const grouped = (groupOf) =>
    [...groupBy(symbols, groupOf)].map(([name, own]) => ({
      ...rootOfAll(name, own.map(nodeOfSymbol)),
      part: nodeOfSymbol(own[0]).part,
    }));
  const root = (nodes) => () => ({
    name: "All bytes",
    value: whole,
    children: () => filled(whole, nodes(), "outside these symbols"),
  });
  return {
    "by file": root(() => grouped((symbol) => symbol[2] ?? "(unknown source)")),
    "by symbol": root(() => byScope(symbols.map(nodeOfSymbol))),
    "by section": root(() => grouped((symbol) => symbol[3])),
  };
}
