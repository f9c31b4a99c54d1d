// Makes elements. A string child becomes text, never markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child));
  return made;
}

export function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

export const percentOf = (part, whole) => `${(100 * part) / (whole || 1)}%`;

/** Sentences have their commands between backticks. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));

export const note = (...texts) => element("p", { className: "note" }, texts.flatMap(withCode));

export function section(id, title, controls, ...children) {
  const above = element("div", { className: "bar-above" }, element("h2", {}, title), controls);
  return element("section", { id }, above, ...children);
}

/** `keys` has a class and a meaning for each colour. */
export function legend(keys) {
  return element(
    "p",
    { className: "legend" },
    keys.map(([className, name]) => element("span", { className }, name)),
  );
}

/** Calls `draw` once `frame` has a width, and again whenever that changes. */
export function whenSized(frame, draw) {
  let drawnWidth = 0;
  frame.classList.add("sized");
  frame.redraw = () => {
    if (frame.clientWidth === drawnWidth) return;
    drawnWidth = frame.clientWidth;
    draw();
  };
  return frame;
}

export function drawCharts() {
  for (const frame of document.querySelectorAll(".sized")) frame.redraw();
}
