// The charts that don't zoom.

import { linkTo } from "./address.js";
import { element, legend, note, percentOf, section, styled } from "./dom.js";
import { passCalled } from "./model.js";
import { tipped } from "./tooltip.js";
import { count, mostOf, percent, signed } from "./units.js";

function passLink(name) {
  const pass = passCalled(name);
  return pass ? linkTo(pass) : name;
}

export function heatSection({ passes, opcodes, changes, changed, share }) {
  const largest = Math.max(1, mostOf(changes.flat(), Math.abs));
  const tinted = (made, change) => {
    const strength = 100 * Math.abs(change / largest) ** 0.3;
    const colour = `var(${change > 0 ? "--added" : "--removed"})`;
    return styled(made, {
      background: `color-mix(in srgb, ${colour} ${strength}%, transparent)`,
    });
  };
  const compact = (change) => change.toLocaleString("en", { signDisplay: "always", notation: "compact" });
  const lines = passes.map((pass, row) => {
    const cell = (change, index) =>
      tinted(
        tipped(element("td", {}, change && compact(change)), `${pass}, ${opcodes[index]}: ${signed(change)}`),
        change,
      );
    return element("tr", {}, element("th", { scope: "row" }, passLink(pass)), changes[row].map(cell));
  });
  const head = element(
    "tr",
    {},
    element("td"),
    opcodes.map((opcode) => element("th", { scope: "col" }, opcode)),
  );
  const grid = element("table", { className: "heat" }, element("thead", {}, head), element("tbody", {}, lines));
  const scale = [...new Set([-1, -0.1, -0.01, 0.01, 0.1, 1].map((part) => Math.round(part * largest)))].filter(Boolean);
  const keys = scale.map((change) => tinted(element("span", {}, compact(change)), change));
  return section(
    "heat",
    "Which pass added or removed which opcode?",
    null,
    element("div", { className: "scroll", tabIndex: 0 }, grid),
    element("p", { className: "legend" }, "Instructions removed ", keys, " added"),
    note(
      `This leaves out ${count(changed[0] - passes.length)} of the ${count(changed[0])} passes that changed a count, and `,
      `${count(changed[1] - opcodes.length)} of the ${count(changed[1])} opcodes: together ${percent(1 - share)} of the `,
      "changes. Each pass's view has all of its own.",
    ),
  );
}

/** Each bar spans `from` to `to`, on a scale from `low` to `high`. */
function spans(bars, [low, high]) {
  const lines = bars.flatMap(({ name, from, to, shown, className = to > from ? "grew" : "shrank" }) => {
    const [left, width] = [Math.min(from, to) - low, Math.abs(to - from)].map((it) => percentOf(it, high - low));
    const track = element("div", { className: "track" }, styled(element("div", { className }), { left, width }));
    return [element("span", { className: "name" }, name), track, element("span", {}, shown)];
  });
  return element("div", { className: "spans" }, lines);
}

const GROWTH_KEYS = [
  ["grew", "grew"],
  ["shrank", "shrank"],
];

/** One copy of a function, from the first pass to the last. */
export function curveSection({ before, after, runs }, controls, notes) {
  const end = (name, size) => ({
    name,
    from: 0,
    to: size,
    shown: count(size),
    className: "outside",
  });
  const bars = [
    end("before the first pass", before),
    ...runs.map(([pass, from, to]) => ({
      name: passLink(pass),
      from,
      to,
      shown: `${count(from)} → ${count(to)}`,
    })),
    end("after the last pass", after),
  ];
  const chart = spans(bars, [0, mostOf(bars, (bar) => Math.max(bar.from, bar.to))]);
  return section("curve", "How large was it along the pipeline?", controls, chart, legend(GROWTH_KEYS), notes);
}
