// The view of one target, directory, file, step, function, pass, header or template.

import { address, addressWith, linkTo } from "./address.js";
import { curveSection } from "./charts.js";
import { element, note, section, withCode } from "./dom.js";
import { flameRoot, flameRoots } from "./flames.js";
import { bareName, fitted } from "./labels.js";
import { list } from "./lists.js";
import {
  allWork,
  build,
  COMPILER,
  data,
  find,
  functionCalled,
  hasRows,
  instancesOf,
  isACrate,
  parentOf,
  pathOf,
  placeCalled,
  rowsOf,
  slowestFirst,
  totalsBy,
  wholeName,
} from "./model.js";
import { timelineSection } from "./timeline.js";
import { directoryNode, fileNode, includeRoot } from "./trees.js";
import { bytes, count, counted, percent, signed, sumOf, time } from "./units.js";
import { flameSection, treemapSection } from "./zoom.js";

const HOTSPOT_NOTE = "A log keeps the passes that matter to a function, by time or by growth.";
const WORK = ["time", "count", "delta"];

const quoted = (word) => (/^[\w./:+=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const short = (thing) => linkTo(thing, fitted(thing.name, 70));
const within = (part, whole) => `${time(part)} (${percent(part / (whole || 1))})`;
const largestFirst = (rows) => rows.toSorted((a, b) => b.bytes - a.bytes);

function placeLink(text) {
  const place = text && placeCalled(text);
  return place ? linkTo(place, text) : text;
}

/** Leaves out the facts that have no value. */
function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  const item = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", {}, known.map(item));
}

function timeFact(thing) {
  const [whole, what] = ["target", "directory", "step"].includes(thing.kind)
    ? [allWork(), "the build"]
    : [build.time, "all compiles"];
  return whole ? `${time(thing.time)}, ${percent(thing.time / whole)} of ${what}` : time(thing.time);
}

const sizeFact = ({ before, after }) =>
  before + after > 0 && `${count(before)} → ${after === null ? "merged by LTO" : count(after)}`;

function splitFacts(thing) {
  const part = (spent) => spent > 0 && within(spent, thing.time);
  return {
    "processor time": timeFact(thing),
    "front end": part(thing.front),
    optimizer: part(thing.optimizer),
    "back end": part(thing.backend),
    linking: part(thing.link),
  };
}

/** What `explain` found of it, and then `reasons`, each a list of texts and links. */
function why(isAbout, reasons) {
  const found = (data.findings ?? [])
    .filter(isAbout)
    .map((finding) => element("p", { className: "finding" }, withCode(finding.text)));
  const items = reasons.filter(Boolean).map((reason) => element("li", {}, reason));
  return (
    found.length + items.length > 0 &&
    section("why", "Why is it slow, or large?", null, found, element("ul", {}, items))
  );
}

function slowest(noun, rows, whole) {
  return (
    rows[0]?.time > 0 && [`The slowest ${noun} is `, short(rows[0].thing), `, with ${within(rows[0].time, whole)}.`]
  );
}

function grower(passes) {
  const most = passes.reduce((best, row) => (row.delta > (best?.delta ?? 0) ? row : best), null);
  return (
    most && [
      short(most.thing),
      ` added the most instructions, ${signed(most.delta)}. Later passes may have removed some.`,
    ]
  );
}

/** What some files are made of. `filter` picks them in a command. */
function partsOfFiles(files, whole, filter) {
  const chosen = new Set(files);
  const own = (sheet) => rowsOf(sheet).filter((row) => chosen.has(row.file));
  const functions = totalsBy(own("fileFunctions"), (row) => row.instance?.function, ["time", "before", "after"]);
  const passes = totalsBy(own("filePasses"), (row) => row.pass, WORK);
  const headers = totalsBy(own("fileIncludes"), (row) => row.include.header, ["time", "self"]).map((row) => {
    const [{ include, file, line }] = row.rows;
    return {
      ...row,
      at: (include.parent?.header ?? file).name + (line ? `:${line}` : " (-include)"),
    };
  });
  const templates = totalsBy(own("fileTemplates"), (row) => row.template, ["time", "samples"]).map((row) => {
    return { ...row, at: row.rows[0].at };
  });
  const symbols = largestFirst(own("symbols"));
  const front = sumOf(files, (file) => file.front);
  const table = (kind, noun, sheet, rows) => {
    const command = `passtat report ${filter}--by ${noun} --top 0`;
    const made = () => list(kind, `Which ${kind}?`, rows, { whole, sheets: [sheet], command });
    return files.length > 0 && hasRows(kind) && (rows.length > 0 || kind === "functions") && made();
  };
  const largest = symbols[0] && (symbols[0].instance ? short(symbols[0].instance.function) : symbols[0].name);
  return {
    bytes: symbols.length > 0 && count(sumOf(symbols, (row) => row.bytes)),
    reasons: [
      2 * front > whole && [`${within(front, whole)} goes to the compiler's front end, before any pass runs.`],
      slowest("header", headers, whole),
      slowest("template", templates, whole),
      slowest("function", functions, whole),
      slowest("pass", passes, whole),
      grower(passes),
      largest && ["The largest symbol is ", largest, `, with ${counted(symbols[0].bytes, "byte")}.`],
    ],
    sections: [
      table("functions", "function", "fileFunctions", functions),
      table("passes", "pass", "filePasses", passes),
      headers.length > 0 &&
        flameSection({
          key: "includes",
          title: "What includes what?",
          roots: { all: () => includeRoot(files) },
          show: time,
        }),
      table("headers", "header", "fileIncludes", headers),
      table("templates", "template", "fileTemplates", templates),
      symbols.length > 0 &&
        list("symbols", "Which symbols?", symbols, {
          sheets: ["symbols"],
          command: `passtat size ${filter}--by symbol --top 0`,
        }),
    ],
  };
}

const timeMap = (node) =>
  node.value > 0 &&
  treemapSection({
    key: "map",
    title: "Where did the time go?",
    roots: { all: () => node },
    show: time,
  });
const stepList = (steps) => steps.length > 0 && list("steps", "Which steps?", slowestFirst(steps));
const fileList = (files, whole) => files.length > 0 && list("files", "Which files?", slowestFirst(files), { whole });
const slowestFile = (files, whole) =>
  files.length > 1 &&
  slowest(
    "file",
    slowestFirst(files).map((thing) => ({ thing, time: thing.time })),
    whole,
  );
const isInFiles = (files) => (finding) => finding.path && files.some((file) => pathOf(file) === finding.path);

function fileView(file) {
  const parts = partsOfFiles([file], file.time, `--file ${quoted(file.name)} `);
  const steps = rowsOf("steps").filter((step) => step.file === file);
  const inTargets = [...new Set(steps.map((step) => find("target", step.target)))].filter(Boolean);
  const facts = {
    ...splitFacts(file),
    instructions: sizeFact(file),
    "bytes of symbols": parts.bytes,
    path: !isACrate(file) && pathOf(file),
    directory: !isACrate(file) && linkTo(find("directory", parentOf(file.name))),
    target: inTargets.length > 0 && inTargets.flatMap((target) => [linkTo(target), " "]),
  };
  const isAbout = (finding) => isInFiles([file])(finding) || placeCalled(finding.location) === file;
  return [factList(facts), why(isAbout, parts.reasons), timeMap(fileNode(file)), ...parts.sections, stepList(steps)];
}

function directoryView(directory) {
  const [files, steps] = ["file", "step"].map((kind) => directory.sources.filter((source) => source.kind === kind));
  const parts = partsOfFiles(files, directory.time, directory.parent ? `--file ${quoted(directory.name)} ` : "");
  const inner = slowestFirst(directory.inner).map((thing) => ({
    ...thing,
    thing,
    files: thing.sources.length,
  }));
  const facts = {
    ...splitFacts(directory),
    "files in and below it": count(directory.sources.length),
    "bytes of symbols": parts.bytes,
    path: directory.name.startsWith("/") ? directory.name : build.root + (directory.parent ? directory.name : ""),
    "inside of": directory.parent && linkTo(directory.parent),
  };
  return [
    factList(facts),
    why(isInFiles(files), [slowestFile(files, directory.time), ...parts.reasons]),
    timeMap(directoryNode(directory)),
    inner.length > 0 &&
      list("directories", "Which directories?", inner, {
        whole: directory.time,
      }),
    fileList(files, directory.time),
    stepList(steps),
    ...parts.sections,
  ];
}

function targetView(target) {
  const files = [...new Set(target.steps.map((step) => step.file))].filter(Boolean);
  const parts = partsOfFiles(files, target.time, "");
  const isShared = (step) => step.target !== target.name && files.includes(step.file);
  const waited = sumOf(target.steps, (step) => step.alone);
  return [
    factList({
      ...splitFacts(target),
      steps: count(target.steps.length),
      "bytes of symbols": parts.bytes,
    }),
    why(isInFiles(files), [
      slowestFile(files, target.time),
      ...parts.reasons,
      waited > 0 && [`For ${time(waited)}, one of its steps was all that the build ran.`],
    ]),
    files.length < 200 &&
      rowsOf("steps").some(isShared) &&
      note("Another target compiles some of these files too, and the figures of files are of all their compiles."),
    timelineSection(target.steps),
    stepList(target.steps),
    fileList(files, target.time),
    ...parts.sections,
  ];
}

function stepView(step) {
  const target = find("target", step.target);
  const parts = partsOfFiles(
    step.file ? [step.file] : [],
    step.file?.time,
    step.file ? `--file ${quoted(step.file.name)} ` : "",
  );
  const facts = {
    ...splitFacts(step),
    "wall time": `${time(step.wall)}, from ${time(step.start)}`,
    "ran alone": step.alone > 0 && time(step.alone),
    "peak memory": step.memory && bytes(step.memory),
    tool: step.tool,
    source: step.file ? linkTo(step.file) : step.source,
    target: target && linkTo(target),
  };
  return [
    factList(facts),
    step.role !== COMPILER && note("This program had no plugin, so only its time and memory are known."),
    why((finding) => finding.name === step.name, parts.reasons),
    ...parts.sections,
  ];
}

function curveOf(instances) {
  const own = new Set(instances);
  const curves = rowsOf("curves")
    .filter((row) => own.has(row.instance))
    .sort((a, b) => b.after - a.after);
  const chosen = curves.find((row) => `${row.instance.id}` === address().get("instance")) ?? curves[0];
  if (!chosen) return null;
  const option = ({ instance }) =>
    element("option", { value: instance.id, selected: instance === chosen.instance }, wholeName(instance));
  const menu = element("select", { id: "instance", ariaLabel: "Instance" }, curves.map(option));
  menu.onchange = () => location.assign(addressWith({ instance: menu.value }));
  const about =
    "These are the IR instructions of its largest copy, around the weightiest run of each pass that the log kept.";
  return curveSection(chosen, curves.length > 1 && menu, note(about, " The gaps between bars are other runs."));
}

function functionView(it) {
  const instances = slowestFirst(instancesOf(it));
  const own = new Set(instances);
  const passes = totalsBy(
    rowsOf("hotspots").filter((row) => row.function === it),
    (row) => row.pass,
    WORK,
  );
  const files = totalsBy(
    rowsOf("fileFunctions").filter((row) => own.has(row.instance)),
    (row) => row.file,
    ["time", "before", "after"],
  );
  const symbols = largestFirst(rowsOf("symbols").filter((row) => own.has(row.instance)));
  const command = (rest) => `passtat report --function ${quoted(it.name)} ${rest} --top 0`;
  const facts = {
    "time in passes": timeFact(it),
    "back end": it.backend > 0 && within(it.backend, it.time),
    instructions: sizeFact(it),
    bytes: symbols.length > 0 && count(sumOf(symbols, (row) => row.bytes)),
    copies: it.copies > 1 && count(it.copies),
    [/:\d+$/.test(it.at) ? "defined at" : "compiled in"]: placeLink(it.at),
  };
  const reasons = [
    slowest("pass", passes, it.time),
    grower(passes),
    instances.length > 1 && [`It has ${counted(instances.length, "instance")}, and each is compiled by itself.`],
    files.length > 1 && [`${count(files.length)} files compile it.`],
    it.after === 0 && it.before > 0 && ["Nothing is left of it: it was inlined, or never used."],
  ];
  const whole = it.time;
  return [
    factList(facts),
    why((finding) => functionCalled(finding.function) === it, reasons),
    curveOf(instances),
    list("passes", "Which passes?", passes, {
      whole,
      sheets: ["hotspots"],
      command: command("--by pass"),
      notes: [HOTSPOT_NOTE],
      empty: "No pass took long on it, or changed it much.",
    }),
    list("instances", "Which instances?", instances, {
      whole,
      sheets: ["instances"],
      command: command("--by function --instances"),
    }),
    list("files", "Which files compile it?", files, {
      whole,
      sheets: ["fileFunctions"],
      command: command("--by file"),
    }),
    symbols.length > 1 && list("symbols", "Which symbols?", symbols),
  ];
}

function passView(pass) {
  const own = (sheet) => rowsOf(sheet).filter((row) => row.pass === pass);
  const functions = totalsBy(own("hotspots"), (row) => row.function, WORK);
  const files = totalsBy(own("filePasses"), (row) => row.file, WORK);
  const options = (sheet, noun) => {
    const command = `passtat report --pass ${quoted(pass.name)} --by ${noun} --top 0`;
    return {
      key: `${noun}s`,
      whole: pass.time,
      within: pass,
      sheets: [sheet],
      command,
    };
  };
  const facts = {
    time: timeFact(pass),
    stage: pass.stage,
    runs: pass.runs > 0 && count(pass.runs) + (pass.changed ? `, of which ${count(pass.changed)} changed the IR` : ""),
    samples: pass.samples > 0 && count(pass.samples),
    "IR change": pass.delta && signed(pass.delta),
    memory: pass.memory && bytes(pass.memory),
  };
  const reasons = [slowest("function", functions, pass.time), slowest("file", files, pass.time)];
  return [
    factList(facts),
    why((finding) => [finding.name, finding.cause].includes(pass.name), reasons),
    flameRoot(pass.name).value > 0 &&
      flameSection({
        key: "flames",
        title: "Where inside the pass?",
        roots: flameRoots(pass.name),
        show: time,
      }),
    pass.stage !== "analysis" &&
      list("passOnFunctions", "On which functions?", functions, {
        ...options("hotspots", "function"),
        notes: [HOTSPOT_NOTE],
      }),
    list("passInFiles", "In which files?", files, options("filePasses", "file")),
    pass.opcodes.length > 0 && list("opcodes", "Which opcodes did it add or remove?", pass.opcodes),
  ];
}

function headerView(header) {
  const reads = rowsOf("fileIncludes").filter((row) => row.include.header === header);
  const files = totalsBy(reads, (row) => row.file, ["time"]);
  const includers = totalsBy(reads, (row) => row.include.parent?.header ?? row.file, ["time"]);
  const inner = totalsBy(
    rowsOf("includes").filter((row) => row.parent?.header === header),
    (row) => row.header,
    ["time", "compiles"],
  );
  const isHere = (row) => row.at && placeCalled(row.at) === header;
  const [functions, templates] = ["functions", "templates"].map((sheet) => rowsOf(sheet).filter(isHere));
  const facts = {
    "time, with what it includes": timeFact(header),
    "by itself": time(header.self),
    reads: `${count(header.reads)}, in ${counted(header.compiles, "compile")}`,
    "included at": placeLink(header.at),
    path: header.path,
  };
  const reasons = [
    [`Each compile that reads it takes ${time(header.time / header.compiles)} for that.`],
    slowest("header that it includes", inner, header.time),
  ];
  const options = {
    whole: header.time,
    sheets: ["fileIncludes"],
    command: "passtat report --file FILE --by header --top 0",
  };
  const first = ["A header counts for what includes it first, in each compile."];
  return [
    factList(facts),
    why((finding) => finding.name && placeCalled(finding.name) === header, reasons),
    inner.length > 0 &&
      list("headers", "What does it include?", inner, {
        ...options,
        sheets: ["includes"],
        notes: first,
      }),
    list(
      "includers",
      "What includes it?",
      includers.map((row) => ({ ...row, compiles: row.rows.length })),
      options,
    ),
    list("files", "Which files pay for it?", files, options),
    functions.length > 0 && list("functions", "Which functions does it define?", functions),
    templates.length > 0 && list("templates", "Which templates does it ask for?", templates),
  ];
}

function templateView(template) {
  const requests = slowestFirst(rowsOf("fileTemplates").filter((row) => row.template === template));
  // A class has its members.
  const own = bareName(template.name);
  const isOwn = (name) => name === own || (name.startsWith(`${own}::`) && !name.includes("::", own.length + 2));
  const functions = rowsOf("functions").filter((it) => isOwn(bareName(it.name)));
  const facts = {
    "time, with what it instantiates": timeFact(template),
    "by itself": time(template.self),
    samples: count(template.samples),
    "requested at": placeLink(template.at),
  };
  const reasons = [
    template.time > 2 * template.self && ["Most of its time goes to the templates that it instantiates in turn."],
    [`${counted(new Set(requests.map((row) => row.file)).size, "file")} on this page asked for it.`],
  ];
  const command = "passtat report --file FILE --by template --top 0";
  return [
    factList(facts),
    why((finding) => finding.name === template.name, reasons),
    list("requests", "Which lines ask for it?", requests, {
      whole: template.time,
      sheets: ["fileTemplates"],
      command,
    }),
    functions.length > 0 && list("functions", "Which functions are its own?", functions),
  ];
}

export const VIEWS = {
  file: fileView,
  directory: directoryView,
  target: targetView,
  step: stepView,
  function: functionView,
  pass: passView,
  header: headerView,
  template: templateView,
};
