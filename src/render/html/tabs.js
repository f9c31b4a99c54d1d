// The views of the whole build.

import { addressOf, link } from "./address.js";
import { blockElement, documentTable, tableCalled } from "./blocks.js";
import { heatSection } from "./charts.js";
import { element } from "./dom.js";
import { flameRoots } from "./flames.js";
import { cutNotes, list } from "./lists.js";
import { allWork, build, data, directories, hasRows, isACrate, rowsOf, slowestFirst, targets } from "./model.js";
import { firstScreen } from "./overview.js";
import { timelineSection } from "./timeline.js";
import { bytesRoots, includeRoot } from "./trees.js";
import { count, counted, sumOf, time } from "./units.js";
import { flameSection, treemapSection } from "./zoom.js";

const OVERVIEW_ROWS = 5;
const TAB_ROWS = 40;

/** Each without those below it, so that they add up. */
function ownDirectories() {
  const rows = [...directories().values()]
    .filter((it) => it.own.length)
    .map((thing) => {
      const sums = ["time", "front", "optimizer", "backend", "link"].map((key) => [
        key,
        sumOf(thing.own, (it) => it[key]),
      ]);
      return { thing, files: thing.own.length, ...Object.fromEntries(sums) };
    });
  return slowestFirst(rows);
}

/** By key: the title, the word for `--by`, and the rows. */
const LISTS = {
  passes: ["Which passes?", "pass", () => rowsOf("passes")],
  functions: ["Which functions?", "function", () => rowsOf("functions")],
  files: ["Which files?", "file", () => rowsOf("files")],
  hotspots: ["Which pass on which function?", "hotspot", () => slowestFirst(rowsOf("hotspots"))],
  headers: ["Which headers?", "header", () => rowsOf("headers")],
  templates: ["Which templates?", "template", () => rowsOf("templates")],
  steps: ["Which steps?", "step", () => slowestFirst(rowsOf("steps"))],
  targets: ["Which targets?", "target", targets],
  directories: ["Which directories?", "directory", ownDirectories],
};

function wholeList(key, first = data.charts.overview.rows || TAB_ROWS) {
  if (!LISTS[key]) return tableCalled(key)?.rows > 0 ? documentTable(tableCalled(key)) : null;
  const [title, word, rows] = LISTS[key];
  const command = `passtat report --by ${word} --top 0`;
  const whole = ["targets", "directories"].includes(key) ? allWork() : build.time;
  return list(key, title, rows(), {
    first,
    whole,
    ...(key === "headers" && { order: tableCalled(key)?.order }),
    notes: tableCalled(key)?.notes,
    sheets: [key],
    command,
  });
}

function overview() {
  const { leading, rows } = data.charts.overview;
  if (!leading)
    return data.blocks.map((block) => (block.table ? documentTable(block.table, rows) : blockElement(block)));
  const isElsewhere = (key) => key in LISTS || Object.values(TABLES).some((keys) => keys.includes(key));
  const withWayOn = (key) => {
    const [view, { name }] = Object.entries(TABS).find(([tab]) => tab === key || TABLES[tab]?.includes(key));
    const made = wholeList(key, rows || OVERVIEW_ROWS);
    if (!made?.querySelector("table")) return null;
    made.append(element("p", {}, link(addressOf(view), `Go to ${name}`)));
    return made;
  };
  const blocks = data.blocks.filter((block) => !block.table || !isElsewhere(block.table.key));
  return [...firstScreen(blocks), ...leading.map(withWayOn)];
}

/** The document's tables, by the tab that has them. */
const TABLES = {
  steps: ["critical_path", "jobs"],
  edits: ["reasons", "wasted", "edits"],
  targets: ["dependencies"],
  headers: ["include_lines"],
  templates: ["declarations"],
  phases: ["phases", "macros"],
  flames: ["stacks"],
  bytes: ["kinds", "outputs", "lines", "dropped"],
  instructions: ["growth", "opcodes", "inlined", "origins", "hoisting_passes", "hoisting", "scopes"],
};
const tablesOf = (tab) => TABLES[tab].map((key) => wholeList(key));

function bytesTab() {
  const cut = {
    sheets: ["symbols"],
    command: "passtat size --by symbol --top 0",
  };
  const show = (figure) => `${count(figure)} B`;
  const symbols = rowsOf("symbols").toSorted((a, b) => b.bytes - a.bytes);
  const notes = ["Strings, padding and the tables of the linker and the unwinder are in no symbol."];
  return [
    element("p", {}, `The build's outputs take ${counted(build.bytes, "byte")} when loaded.`),
    symbols.length > 0 &&
      treemapSection({
        key: "map",
        title: "Where are the bytes?",
        roots: bytesRoots(),
        show,
        notes,
      }),
    list("symbols", "Which symbols?", symbols, {
      ...cut,
      notes: ["Each instance of a template is a row here. `passtat size` adds them up."],
    }),
    ...tablesOf("bytes"),
  ];
}

function headersTab() {
  const notes = [
    "Each header lies above what it is the first to include.",
    ...cutNotes(["includes"], "passtat report --by header --top 0"),
  ];
  const chart = {
    key: "includes",
    title: "What includes what?",
    roots: { all: () => includeRoot() },
    show: time,
    notes,
  };
  return [hasRows("includes") && flameSection(chart), wholeList("headers"), ...tablesOf("headers")];
}

function flamesTab() {
  const notes = [
    "Each function of the compiler lies above those that it called or, inverted, those that called it.",
    ...cutNotes(["frames"], "passtat report --by stack --folded FILE"),
  ];
  return [
    flameSection({
      key: "flames",
      title: "Where inside the compiler?",
      roots: flameRoots(),
      show: time,
      notes,
    }),
    ...tablesOf("flames"),
  ];
}

const listTab = (name, key, sheet = key) => ({
  name,
  hasAny: () => hasRows(sheet),
  make: () => [wholeList(key)],
});

export const TABS = {
  overview: { name: "Overview", hasAny: () => true, make: overview },
  steps: {
    ...listTab("Timeline", "steps"),
    make: () => [timelineSection(rowsOf("steps")), ...tablesOf("steps"), wholeList("steps")],
  },
  edits: { name: "Edits", hasAny: () => TABLES.edits.some(tableCalled), make: () => tablesOf("edits") },
  targets: { ...listTab("Targets", "targets", "steps"), make: () => [wholeList("targets"), ...tablesOf("targets")] },
  directories: {
    ...listTab("Directories", "directories"),
    hasAny: () => rowsOf("files").some((file) => !isACrate(file)) || rowsOf("steps").some((step) => step.source),
  },
  files: listTab("Files", "files"),
  functions: listTab("Functions", "functions"),
  passes: listTab("Passes", "passes"),
  hotspots: listTab("Hotspots", "hotspots"),
  phases: { name: "Phases", hasAny: () => tableCalled("phases")?.rows > 0, make: () => tablesOf("phases") },
  headers: { name: "Headers", hasAny: () => !build.isPartial && hasRows("headers"), make: headersTab },
  templates: {
    name: "Templates",
    hasAny: () => !build.isPartial && (hasRows("templates") || tableCalled("declarations")),
    make: () => [hasRows("templates") && wholeList("templates"), ...tablesOf("templates")],
  },
  bytes: { name: "Bytes", hasAny: () => build.bytes > 0, make: bytesTab },
  instructions: {
    name: "Instructions",
    hasAny: () => build.heat || tableCalled("opcodes"),
    make: () => [build.heat && heatSection(build.heat), ...tablesOf("instructions")],
  },
  flames: {
    name: "Flame graph",
    hasAny: () => hasRows("frames"),
    make: flamesTab,
  },
};

export const TAB_GROUPS = {
  "": ["overview"],
  Build: ["steps", "edits", "targets", "directories", "files"],
  "Front end": ["phases", "headers", "templates"],
  LLVM: ["passes", "functions", "hotspots", "instructions"],
  Compiler: ["flames"],
  Outputs: ["bytes"],
};
