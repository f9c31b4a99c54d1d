// A treemap and a flame graph. Both draw a tree, and zoom into it.
// A node has a `name`, a `value`, a `part` for its colour, and may have a `thing` and `children()`.

import { address, addressOf, addressWith, isSelecting, link, linkTo, remember } from "./address.js";
import { element, legend, note, section, styled, whenSized } from "./dom.js";
import { fitted } from "./labels.js";
import { tipped } from "./tooltip.js";
import { percent, sumOf } from "./units.js";

const LINE = 16;
const LETTER = 7.2;
/** More boxes than this would be too small to read. A zoom opens the others. */
const MOST_BOXES = 60;
const FLAME_ROWS = 50;
const LISTED = 10;

const PARTS = {
  frontend: "front end",
  optimizer: "optimizer",
  backend: "back end",
  linking: "linking",
  outside: "the rest",
  watched: "other programs",
  code: "code",
  data: "data",
  own: "your headers, and those that you include",
  inner: "what those include",
};

const childrenByNode = new WeakMap();

/** Largest first, with the smallest in one node. */
function childrenOf(node) {
  if (!childrenByNode.has(node)) {
    const all = (node.children?.() ?? []).filter((child) => child.value > 0).sort((a, b) => b.value - a.value);
    if (all.length > MOST_BOXES + 1) {
      const others = all.splice(MOST_BOXES);
      const value = sumOf(others, (other) => other.value);
      all.push({
        name: `${others.length} others`,
        value,
        part: `${others[0].part} others`,
        children: () => others,
        isClosed: true,
      });
    }
    childrenByNode.set(node, all);
  }
  return childrenByNode.get(node);
}

/** Lays out nodes in strips that keep each as near a square as they can. */
function squarify(children, { x, y, width, height }) {
  const nodes = children.toSorted((a, b) => b.value - a.value);
  const placed = [];
  let left = sumOf(nodes, (node) => node.value);
  for (let first = 0; first < nodes.length; ) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    const worstRatio = (strip, last) => {
      const squared = ((strip * scale) / side) ** 2;
      return Math.max((nodes[first].value * scale) / squared, squared / (nodes[last].value * scale));
    };
    let [end, sum] = [first + 1, nodes[first].value];
    while (end < nodes.length && worstRatio(sum + nodes[end].value, end) <= worstRatio(sum, end - 1)) {
      sum += nodes[end++].value;
    }
    const thickness = (sum * scale) / side;
    const isUpright = width >= height;
    let offset = 0;
    for (const node of nodes.slice(first, end)) {
      const length = (side * node.value) / sum;
      const upright = { x, y: y + offset, width: thickness, height: length };
      placed.push([node, isUpright ? upright : { x: x + offset, y, width: length, height: thickness }]);
      offset += length;
    }
    if (isUpright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [first, left] = [end, left - sum];
  }
  return placed;
}

/** Lets a line end between the words of a name. */
const wordsOf = (name) => name.split(/(?<=::|[a-z_/](?=[A-Z])|[A-Z](?=[A-Z][a-z])|[_/ ])|(?=\.)/);
const withBreaks = (name) => wordsOf(name).flatMap((word) => [word, element("wbr")]);

function labelled(box, node, { width, height }, shown) {
  const [letters, lines] = [Math.floor((width - 6) / LETTER), Math.floor((height - 2) / LINE)];
  if (letters < 3 || lines < 1) return box;
  // Scraps of a name tell nothing.
  const isCut = wordsOf(node.name).some((word) => word.trim().length > letters);
  if (letters < 8 && (isCut || node.name.length > letters * Math.min(2, lines))) return box;
  // In a narrow box, the name needs the second line more than the figure does.
  const below = lines > (letters < 8 && node.name.length > letters ? 2 : 1) && shown.length <= letters;
  const name = fitted(node.name, letters * Math.min(3, lines - (below ? 1 : 0)));
  const beside = !below && name.length + shown.length < letters;
  box.append(element("span", {}, withBreaks(name), below && `\n${shown}`, beside && ` ${shown}`));
  return box;
}

const placed = (box, { x, y, width, height }) =>
  styled(box, {
    left: `${x}px`,
    top: `${y}px`,
    width: `${width}px`,
    height: `${height}px`,
  });

/** A cell that has the room shows its parts, and each of those is a link too. */
function treemap(root, width, { show, cell }) {
  const height = Math.max(380, Math.min(520, innerHeight - 350));
  const cells = squarify(childrenOf(root), { x: 0, y: 0, width, height }).flatMap(([node, frame]) => {
    const box = placed(cell([node]), frame);
    const hasRoom = frame.width > 110 && frame.height > 5 * LINE;
    if (!hasRoom || !childrenOf(node).length) return labelled(box, node, frame, show(node.value));
    box.className = "group";
    const inside = { x: frame.x + 2, y: frame.y + LINE + 3, width: frame.width - 4, height: frame.height - LINE - 5 };
    const parts = squarify(childrenOf(node), inside).map(([child, within]) => {
      // The keyboard gets to a part by zooming.
      const part = Object.assign(cell([node, child]), { tabIndex: -1 });
      return labelled(placed(part, within), child, within, show(child.value));
    });
    labelled(box, node, { width: frame.width * 0.92, height: LINE + 2 }, show(node.value));
    return [box, element("span", { className: "parts" }, parts)];
  });
  return { cells, height };
}

/** Each node lies above its children. */
function flames(root, width, { show, cell }) {
  const cells = [];
  let depths = 0;
  const add = (parent, path, left, room) => {
    const scale =
      room /
      Math.max(
        parent.value,
        sumOf(childrenOf(parent), (child) => child.value),
      );
    let x = left;
    for (const node of childrenOf(parent)) {
      const frame = {
        x,
        y: path.length * (LINE + 4),
        width: node.value * scale,
        height: LINE + 4,
      };
      x += frame.width;
      if (frame.width < 2) continue;
      const box = labelled(placed(cell([...path, node]), frame), node, frame, show(node.value));
      // The keyboard gets to a narrow box by zooming.
      if (path.length && frame.width < 60) box.tabIndex = -1;
      cells.push(box);
      depths = Math.max(depths, path.length + 1);
      if (path.length + 1 < FLAME_ROWS && !node.isClosed) add(node, [...path, node], frame.x, frame.width);
    }
  };
  add(root, [], 0, width);
  return { cells, height: depths * (LINE + 4) };
}

/** The nodes from the root to where the address has zoomed, as far as they exist. */
function pathIn(root, names) {
  const path = [root];
  for (const name of names) {
    const next = childrenOf(path.at(-1)).find((child) => (child.id ?? child.name) === name);
    if (!next) break;
    path.push(next);
  }
  return path;
}

/** The value of the outermost nodes below one that match. */
const matchingValue = (node, matches) =>
  sumOf(node.children?.() ?? [], (child) => (matches(child) ? child.value : matchingValue(child, matches)));

/** `roots` has a function that makes a tree for each way to divide the whole. `show` spells a value. */
function zoomable(layout, { key, title, roots, show, notes = [] }) {
  const made = new Map();
  const [trail, keys] = [element("p", { className: "trail" }), element("div")];
  const frame = whenSized(element("div", { className: `map ${layout.name}` }), draw);
  const chosenWay = () => Object.keys(roots).find((way) => way === address().get(key)) ?? Object.keys(roots)[0];

  /** A link that only this chart follows, so that the page keeps its place. */
  function moving(anchor, changes, focus) {
    anchor.href = addressWith(changes);
    anchor.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (event.detail && isSelecting()) return;
      remember(changes);
      draw();
      focus().focus({ preventScroll: true });
    };
    return anchor;
  }

  function draw() {
    const way = chosenWay();
    if (!made.has(way)) made.set(way, roots[way]());
    const path = pathIn(made.get(way), address().getAll(`${key}.in`));
    const here = path.at(-1);
    const sought = search.value.trim().toLowerCase();
    const matches = (node) => node.name.toLowerCase().includes(sought);
    const zoomTo = (anchor, nodes) =>
      moving(anchor, { [`${key}.in`]: nodes.slice(1).map((node) => node.id ?? node.name) }, () => trail);
    const cell = (below) => {
      const node = below.at(-1);
      const about = `${node.name}: ${show(node.value)}, ${percent(node.value / here.value)}`;
      const box = tipped(element("a", { className: node.part, draggable: false }), about);
      if (sought) box.classList.add(matches(node) ? "found" : "dimmed");
      box.dataset.value = node.value;
      const opens = node.thing && !(node.children && childrenOf(node).length);
      if (opens)
        return Object.assign(box, {
          href: addressOf(node.thing.kind, node.thing.key),
        });
      return zoomTo(box, [...path, ...below]);
    };
    const shown = childrenOf(here).length ? here : { value: here.value, children: () => [here] };
    const { cells, height } = layout(shown, frame.clientWidth, { show, cell });
    styled(frame, { height: `${height}px` }).replaceChildren(...cells);
    const steps = path.slice(0, -1).flatMap((node, index) => {
      return [zoomTo(link("", fitted(node.name, 40)), path.slice(0, index + 1)), " › "];
    });
    const name = here.thing ? linkTo(here.thing, here.name) : here.name;
    trail.replaceChildren(...steps, element("strong", {}, name, `: ${show(here.value)}`));
    if (sought) {
      const found = matchingValue(here, matches);
      trail.append(` · “${search.value.trim()}” has ${show(found)}, ${percent(found / here.value)}`);
    }
    keys.replaceChildren(legend(Object.entries(PARTS).filter(([part]) => frame.querySelector(`.${part}`))));
    // A flame graph's boxes are often too narrow for their names.
    if (layout === flames) {
      const item = (node) => {
        const name = childrenOf(node).length
          ? zoomTo(link("", node.name), [...path, node])
          : node.thing
            ? linkTo(node.thing)
            : node.name;
        return element("li", {}, name, ` ${show(node.value)}`);
      };
      keys.append(element("ul", { className: "below" }, childrenOf(here).slice(0, LISTED).map(item)));
    }
    for (const anchor of ways) anchor.ariaCurrent = anchor.textContent === way ? "true" : null;
  }

  const ways = Object.keys(roots).map((way, index) => {
    return moving(link("", way), { [key]: way, [`${key}.in`]: [] }, () => ways[index]);
  });
  trail.tabIndex = -1;
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: `Search: ${title}` });
  search.value = address().get(`${key}.search`) ?? "";
  search.oninput = () => {
    remember({ [`${key}.search`]: search.value }, true);
    draw();
  };
  const controls = element("div", { className: "choices" }, ways.length > 1 && ways, layout === flames && search);
  return section(
    key,
    title,
    controls,
    trail,
    frame,
    keys,
    notes.map((text) => note(text)),
  );
}

export const treemapSection = (chart) => zoomable(treemap, chart);

export const flameSection = (chart) => zoomable(flames, chart);
