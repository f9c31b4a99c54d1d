// The compiler's stacks, as trees for zoom.js.

import { groupBy, passCalled, rowsOf } from "./model.js";
import { lazyGroups, partOfPass, rootOfAll } from "./trees.js";
import { sumOf } from "./units.js";

/** Every stack starts with some of these, and they tell nothing. */
const START_UP =
  /^(_start|main|clang_main|cc1_main|optMain|ExecuteCC1Tool|clang::driver::|clang::Execute|clang::CompilerInstance::Execute|llvm::CrashRecoveryContext|llvm::function_ref|std::(sys|thread|panic|rt)|core::ops::function|rustc_driver|rustc_interface::(interface|util)|scoped_tls|rustc_span::create_session)/;

const framesBelow = lazyGroups("frames", (row) => row.parent ?? "");
const timeOf = (rows) => sumOf(rows, (row) => row.time);
const passesOf = (passName) => framesBelow("").filter((row) => passName === undefined || row.name === passName);

function partOf(top) {
  const pass = passCalled(top.name);
  return pass ? partOfPass(pass) : top.name === "(front end)" ? "frontend" : "outside";
}

/** By name, the frames that some `rows` call. */
function callees(rows) {
  const telling = (row) => (START_UP.test(row.name) ? framesBelow(row).flatMap(telling) : [row]);
  return [...groupBy(rows.flatMap(framesBelow).flatMap(telling), (row) => row.name)];
}

/** Passes over the frames that all of a pass's samples share, but for the last of them. */
function trunkOf(top) {
  const only = (rows) => callees(rows).find(([, own]) => timeOf(own) === top.time)?.[1];
  let last = [top];
  while (only(last) && only(only(last))) last = only(last);
  return last;
}

/** In all passes, or in one. */
export function flameRoot(passName) {
  const nodeOf = (name, rows, part) => ({
    name,
    value: timeOf(rows),
    part,
    children: () => callees(rows).map(([callee, own]) => nodeOf(callee, own, part)),
  });
  const ofPass = (top) => ({ ...nodeOf(top.name, trunkOf(top), partOf(top)), thing: passCalled(top.name) });
  return rootOfAll("All samples", passesOf(passName).map(ofPass));
}

/** Each function by its own time, above those that called it. */
function invertedRoot(passName) {
  const [chosen, leaves] = [new Set(passesOf(passName)), []];
  for (const row of rowsOf("frames")) {
    let top = row;
    while (top.parent) top = top.parent;
    const time = row.time - timeOf(framesBelow(row));
    if (time > 0 && chosen.has(top)) leaves.push({ row, time, top });
  }
  const callerOf = ({ parent }) => (parent && START_UP.test(parent.name) ? callerOf(parent) : parent);
  const nodesOf = (ends) =>
    [...groupBy(ends, (end) => end.row?.name)].map(([name, own]) => ({
      name,
      value: timeOf(own),
      part: partOf(own[0].top),
      children: () => nodesOf(own.map((end) => ({ ...end, row: callerOf(end.row) }))),
    }));
  return rootOfAll("All samples", nodesOf(leaves));
}

export const flameRoots = (passName) => ({
  "top down": () => flameRoot(passName),
  inverted: () => invertedRoot(passName),
});
