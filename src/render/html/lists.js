// The tables of files, functions, passes and the rest, for the whole build or for a part of it.

import { build, cutOf, instancesOf, placeCalled, wholeName } from "./model.js";
import { tableSection } from "./tables.js";
import { mostOf, time } from "./units.js";

/** A row is a thing, or has one with that thing's figures in some part of the build. */
const thingOf = (row) => row.thing ?? row;
const named = (title, of = thingOf) => ({
  title,
  unit: "text",
  value: (row) => of(row)?.name,
  thing: of,
  aliases: (row) => (of(row)?.kind === "function" ? instancesOf(of(row)).map(wholeName) : []),
});
const words = (title, value) => ({ title, unit: "text", value });
const place = (title, value) => ({
  ...words(title, value),
  thing: (row) => placeCalled(value(row)),
});
const figure = (title, unit, value, total = true) => ({
  title,
  unit,
  value,
  total,
});
const bar = (value) => ({ title: "", unit: "bar", value });
const ifAny = (value) => value || null;

const isBackend = (pass) => pass.stage === "back end";

/** `samplesOf` gives the samples behind a time that is mostly from them. */
function timed(whole, samplesOf = () => 0, total = true) {
  const isRough = (row) => samplesOf(row) > 0 && samplesOf(row) < build.fewSamples;
  const text = (row) => (isRough(row) ? "~" : "") + time(row.time);
  return [
    { ...figure("time", "time", (row) => row.time, total), text },
    figure("share", "share", (row) => (whole ? row.time / whole : null), total),
  ];
}

const SPLIT_COLUMNS = [
  figure("front end", "time", (row) => ifAny(row.front)),
  figure("optimizer", "time", (row) => ifAny(row.optimizer)),
  figure("back end", "time", (row) => ifAny(row.backend)),
  figure("link", "time", (row) => ifAny(row.link)),
];
const IR_COLUMNS = [figure("IR before", "count", (row) => row.before), figure("IR after", "count", (row) => row.after)];
const TIME_BAR = bar((row) => row.time);
const ofFunction = (row) => (2 * row.backend > row.time ? row.samples : 0);
const copies = figure("copies", "count", (row) => (row.copies > 1 ? row.copies : null), false);

function work(passOf, whole) {
  const counts = (row) => row.count ?? (row.runs || row.samples);
  return [
    ...timed(whole, (row) => (isBackend(passOf(row)) ? counts(row) : 0)),
    figure("runs", "count", (row) => (isBackend(passOf(row)) ? null : ifAny(counts(row)))),
    figure("IR change", "signed", (row) => ifAny(row.delta)),
  ];
}

/** Each takes the time that shares are of, and the thing whose view it is in. */
const COLUMNS = {
  files: (whole) => [named("file"), ...timed(whole), ...SPLIT_COLUMNS, ...IR_COLUMNS, TIME_BAR],
  targets: (whole) => [
    named("target"),
    ...timed(whole),
    ...SPLIT_COLUMNS,
    figure("steps", "count", (row) => row.steps.length),
    TIME_BAR,
  ],
  directories: (whole) => [
    named("directory"),
    ...timed(whole),
    ...SPLIT_COLUMNS,
    figure("files", "count", (row) => row.files),
    TIME_BAR,
  ],
  steps: () => [
    named("step"),
    figure("processor", "time", (row) => row.time),
    figure("wall", "time", (row) => row.wall, false),
    figure("alone", "time", (row) => ifAny(row.alone)),
    figure("memory", "bytes", (row) => row.memory, false),
    words("tool", (row) => row.tool),
    named("file", (row) => row.file),
    TIME_BAR,
  ],
  functions: (whole) => [
    named("function"),
    ...timed(whole, ofFunction),
    copies,
    ...IR_COLUMNS,
    place("file", (row) => thingOf(row).at),
  ],
  instances: (whole) => [
    { ...words("instance", wholeName), isWhole: true },
    ...timed(whole, ofFunction),
    copies,
    ...IR_COLUMNS,
  ],
  passes: (whole) => [
    named("pass"),
    ...work(thingOf, whole),
    figure("memory", "bytes", (row) => row.memory, false),
    words("stage", (row) => thingOf(row).stage),
    TIME_BAR,
  ],
  hotspots: (whole) => [
    named("function", (row) => row.function),
    named("pass", (row) => row.pass),
    ...work((row) => row.pass, whole),
  ],
  passOnFunctions: (whole, pass) => [named("function"), ...work(() => pass, whole), TIME_BAR],
  passInFiles: (whole, pass) => [named("file"), ...work(() => pass, whole), TIME_BAR],
  // Headers and templates nest, so only their own times add up.
  headers: (whole) => [
    named("header"),
    ...timed(whole, undefined, false),
    figure("self", "time", (row) => row.self),
    figure("compiles", "count", (row) => row.compiles, false),
    place("included at", (row) => row.at),
    TIME_BAR,
  ],
  includers: (whole) => [
    named("included by"),
    ...timed(whole),
    figure("compiles", "count", (row) => row.compiles),
    TIME_BAR,
  ],
  templates: (whole) => [
    named("template"),
    ...timed(whole, (row) => row.samples, false),
    figure("self", "time", (row) => row.self),
    place("requested at", (row) => row.at),
    TIME_BAR,
  ],
  requests: (whole) => [
    named("file", (row) => row.file),
    ...timed(whole, (row) => row.samples),
    place("requested at", (row) => row.at),
    TIME_BAR,
  ],
  symbols: () => [
    {
      ...words("symbol", (row) => row.name ?? wholeName(row.instance)),
      thing: (row) => row.instance?.function,
    },
    figure("bytes", "count", (row) => row.bytes),
    words("section", (row) => row.section),
    words("output", (row) => row.output),
    {
      ...words("file", (row) => row.file?.name ?? row.source),
      thing: (row) => row.file,
    },
    bar((row) => row.bytes),
  ],
  opcodes: () => [
    words("opcode", (row) => row[0]),
    figure("change", "signed", (row) => row[1]),
    { ...bar((row) => row[1]), isSigned: true },
  ],
};

/** What the page had no room for in `sheets`, and the `command` that has it all. */
export function cutNotes(sheets, command) {
  const cut = mostOf(sheets, cutOf);
  if (!cut) return [];
  return [
    `To stay small, this page leaves out the entries that took ${time(cut)} or less. For all of them: \`${command}\``,
  ];
}

/** `sheets` are those that the rows are from. */
export function list(
  kind,
  title,
  rows,
  { key = kind, whole = build.time, within, sheets = [], command, ...rest } = {},
) {
  const hasValue = (column) => rows.some((row) => (column.value(row) ?? null) !== null);
  const columns = COLUMNS[kind](whole, within).filter(hasValue);
  const cuts = cutNotes(sheets, command);
  const empty = cuts.length ? "None is large enough to be on this page." : undefined;
  return tableSection({
    key,
    title,
    order: { symbols: "bytes", opcodes: "change", steps: "processor time" }[kind] ?? "time",
    columns,
    rows,
    empty,
    ...rest,
    notes: [...(rest.notes ?? []), ...cuts],
  });
}
