const GROUP_LABEL_HEIGHT = 19;

/** Lays out nodes, largest first, in strips that keep each as near a square as they can. */
function squarify(nodes, { x, y, width, height }) {
  const placed = [];
  let left = nodes.reduce((sum, node) => sum + node.value, 0);
  for (let first = 0; first < nodes.length && left > 0; ) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    const worstRatio = (sum, last) => {
      const squared = ((sum * scale) / side) ** 2;
      return Math.max((nodes[first].value * scale) / squared, squared / (nodes[last].value * scale));
    };
    let [end, sum] = [first + 1, nodes[first].value];
    while (end < nodes.length && worstRatio(sum + nodes[end].value, end) <= worstRatio(sum, end - 1)) sum += nodes[end++].value;
    const thickness = (sum * scale) / side;
    const upright = width >= height;
    let offset = 0;
    for (const node of nodes.slice(first, end)) {
      const length = (side * node.value) / sum;
      placed.push([node, upright ? { x, y: y + offset, width: thickness, height: length } : { x: x + offset, y, width: length, height: thickness }]);
      offset += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [first, left] = [end, left - sum];
  }
  return placed;
}

/** `views` has a list of nodes for each way to divide the time. */
function treemapSection(views, open) {
  const map = element("div", { className: "treemap" });
  let chosen = views[0];

  function boxes(nodes, frame) {
    return squarify(nodes, frame).flatMap(([node, { x, y, width, height }]) => {
      const splits = node.children?.length && width > 40 && height > 2 * GROUP_LABEL_HEIGHT;
      const label = width < 36 || height < 17 ? "" : `${node.name}${splits || height < 36 ? " " : "\n"}${node.shown}`;
      const box = element("div", { className: splits ? "group" : node.kind, title: `${node.name}: ${node.shown}` }, label);
      Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
      if (node.opens) {
        box.classList.add("opens");
        box.onclick = () => open(node.name);
      }
      const inside = { x: x + 1, y: y + GROUP_LABEL_HEIGHT, width: width - 2, height: height - GROUP_LABEL_HEIGHT - 1 };
      return [box, ...(splits ? boxes(node.children, inside) : [])];
    });
  }

  function draw() {
    map.replaceChildren(...boxes(chosen.nodes, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }));
    buttons.forEach((button, index) => (button.disabled = views[index] === chosen));
  }

  const buttons = views.map((view) => element("button", { onclick: () => ((chosen = view), draw()) }, view.name));
  const kindsOf = (nodes) => nodes.flatMap((node) => [node.kind, ...kindsOf(node.children)]);
  const used = new Set(views.flatMap((view) => kindsOf(view.nodes)));
  const outside = used.has("frontend") ? "elsewhere" : "outside LLVM's passes";
  const kinds = { frontend: "front end", optimizer: "optimizer", backend: "back end", linking: "linking", outside, watched: "other programs" };
  const legend = Object.entries(kinds).filter(([kind]) => used.has(kind)).map(([className, name]) => element("span", { className }, name));
  const above = element("div", { className: "bar-above" }, element("h2", {}, "Where did the time go?"), element("div", {}, ...buttons.flatMap((button) => [button, " "])));
  addEventListener("resize", draw);
  addEventListener("DOMContentLoaded", draw);
  return element("section", { id: "treemap" }, above, map, element("p", { className: "legend" }, ...legend));
}

function heatSection({ passes, opcodes, changes }) {
  const largest = Math.max(1, ...changes.flat().map(Math.abs));
  const cell = (pass) => (change, index) => {
    const text = change ? change.toLocaleString("en", { signDisplay: "always", notation: "compact" }) : "";
    const made = element("td", { title: `${pass}, ${opcodes[index]}: ${change.toLocaleString("en")}` }, text);
    const strength = 100 * Math.abs(change / largest) ** 0.3;
    made.style.background = `color-mix(in srgb, var(${change > 0 ? "--added" : "--removed"}) ${strength}%, transparent)`;
    return made;
  };
  const head = element("tr", {}, element("td"), ...opcodes.map((opcode) => element("th", {}, opcode)));
  const lines = passes.map((pass, row) => element("tr", {}, element("th", { className: "name" }, pass), ...changes[row].map(cell(pass))));
  const grid = element("table", { className: "heat" }, element("thead", {}, head), element("tbody", {}, ...lines));
  return element("section", { id: "heat" }, element("h2", {}, "Which pass added or removed which opcode?"), element("div", { className: "scroll" }, grid));
}

/** Bars to the right of the middle for growth, and to the left for shrinking. */
function changesSection({ title, bars }) {
  const largest = Math.max(1, ...bars.map((bar) => Math.abs(bar.value)));
  const lines = bars.flatMap(({ name, value, shown }) => {
    const bar = element("div");
    const side = value > 0 ? { left: "50%", background: "var(--added)" } : { right: "50%", background: "var(--removed)" };
    Object.assign(bar.style, side, { width: `${(50 * Math.abs(value)) / largest}%` });
    return [element("span", { className: "name" }, name), element("div", { className: "track" }, bar), element("span", {}, shown)];
  });
  return element("section", { id: "chart" }, element("h2", {}, title), element("div", { className: "changes" }, ...lines));
}
