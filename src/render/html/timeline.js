// The build's steps on the wall clock, in lanes.

import { address, addressOf, remember } from "./address.js";
import { element, legend, note, section, styled, whenSized } from "./dom.js";
import { fitted } from "./labels.js";
import { COMPILER, groupBy } from "./model.js";
import { tipped } from "./tooltip.js";
import { counted, mostOf, time } from "./units.js";

/** Narrower steps are drawn together. */
const LEAST_PIXELS = 4;
const MOST_BARS = 2500;

/** Runs of steps, each wide enough to click. */
function bunches(steps, least) {
  const all = [];
  for (const step of steps) {
    const last = all.at(-1);
    const isSmall = step.wall < least && !step.critical;
    const joins = last && isSmall && last.isSmall && step.start - last.start < 3 * least;
    if (joins)
      Object.assign(last, {
        end: step.start + step.wall,
        count: last.count + 1,
      });
    else
      all.push({
        step,
        start: step.start,
        end: step.start + step.wall,
        count: 1,
        isSmall,
      });
  }
  return all;
}

function stepBar(step, width) {
  const title = `${step.name}: ${time(step.wall)}, from ${time(step.start)}${step.critical ? ", on the critical path" : ""}`;
  const className = `${step.role === COMPILER ? "outside" : "watched"}${step.critical ? " critical" : ""}`;
  const bar = tipped(element("a", { href: addressOf("step", step.key), className, draggable: false }), title);
  // A source says more than its object, whose path is mostly the build tool's.
  const name = step.file?.name ?? step.source ?? step.name;
  let done = 0;
  const parts = {
    frontend: step.front,
    optimizer: step.optimizer,
    backend: step.backend,
    linking: step.link,
  };
  const stops = Object.entries(parts).map(([part, spent]) => {
    const from = done;
    done += (100 * spent) / (step.time || 1);
    return `var(--${part}) ${from}% ${done}%`;
  });
  bar.append(element("span", {}, fitted(name, Math.floor((width - 6) / 7.2))));
  return styled(bar, {
    backgroundImage: `linear-gradient(to right, ${stops}, transparent ${done}%)`,
  });
}

export function timelineSection(steps) {
  const start = steps.reduce((first, step) => Math.min(first, step.start), Infinity);
  const end = Math.max(
    start + 1,
    mostOf(steps, (step) => step.start + step.wall),
  );
  const lanes = [...groupBy(steps, (step) => step.lane)].sort(([a], [b]) => a - b).map(([, own]) => own);
  const laneHeight = lanes.length > 40 ? 6 : lanes.length > 20 ? 12 : 22;
  const axis = element("div", { className: "axis" });
  const frame = whenSized(element("div", { className: "map timeline" }), draw);

  function range() {
    const [from, to] = address().getAll("timeline").map(Number);
    return from < to ? [from, to] : [start, end];
  }

  function move(from, to) {
    const length = Math.min(end - start, Math.max(1000, to - from));
    const left = Math.max(start, Math.min(from, end - length));
    remember({
      timeline: length < end - start ? [left, left + length].map(Math.round) : [],
    });
    draw();
  }

  function bunchBar({ count, start: from, end: to }) {
    const title = `${counted(count, "short step")}: click to zoom`;
    const onclick = () => move(from - 4 * (to - from), to + 4 * (to - from));
    return tipped(element("div", { className: "outside bunch", onclick }), title);
  }

  function draw() {
    const [from, to] = range();
    const scale = frame.clientWidth / (to - from);
    const least = Math.max(LEAST_PIXELS, (frame.clientWidth * lanes.length) / MOST_BARS / 2) / scale;
    const bars = lanes.flatMap((lane, row) => {
      const inView = lane.filter((step) => step.start < to && step.start + step.wall >= from);
      return bunches(inView, least).map((bunch) => {
        const left = Math.max(0, bunch.start - from) * scale;
        const width = Math.max(2, (Math.min(to, bunch.end) - from) * scale - left);
        const bar = bunch.count > 1 ? bunchBar(bunch) : stepBar(bunch.step, laneHeight > 20 ? width : 0);
        // The table of steps is the keyboard's way to a narrow one.
        if (width < 40) bar.tabIndex = -1;
        return styled(bar, {
          left: `${left}px`,
          width: `${width}px`,
          top: `${row * laneHeight}px`,
          height: `${laneHeight}px`,
        });
      });
    });
    styled(frame, { height: `${lanes.length * laneHeight}px` }).replaceChildren(...bars);
    axis.replaceChildren(...[0, 1, 2, 3, 4].map((tick) => element("span", {}, time(from + (tick * (to - from)) / 4))));
  }

  // Each gives the new ends, in lengths of the range from its start.
  const moves = {
    "Zoom in": [0.25, 0.75],
    "Zoom out": [-0.5, 1.5],
    Earlier: [-0.5, 0.5],
    Later: [0.5, 1.5],
  };
  const buttons = Object.entries(moves).map(([name, ends]) => {
    const onclick = () => {
      const [from, to] = range();
      move(...ends.map((part) => from + part * (to - from)));
    };
    return element("button", { onclick }, name);
  });
  const keys = legend([
    ["frontend", "front end"],
    ["optimizer", "optimizer"],
    ["backend", "back end"],
    ["linking", "linking"],
    ["outside", "the rest"],
    ["watched", "other programs"],
    ...(steps.some((step) => step.critical) ? [["critical", "the critical path"]] : []),
  ]);
  const about = note("A bar's colours are shares of its processor time, and don't say when each part ran.");
  const controls = element("div", { className: "choices" }, buttons);
  return section("timeline", "What ran when?", controls, axis, frame, keys, about);
}
