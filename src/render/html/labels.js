// Shortens a name for a box, and keeps its telling end.

/** The places of `::` and `/` outside brackets, and of the last list of parameters. */
function structureOf(name) {
  const breaks = [];
  let [depth, parameters] = [0, name.length];
  for (const { 0: mark, index } of name.matchAll(/operator\W+?(?=[(<])|->|::|[/<>()]/g)) {
    if (mark === "(" && depth === 0 && index > 0 && !":/ ".includes(name[index - 1])) parameters = index;
    if (mark === "(" || mark === "<") depth++;
    if (mark === ")" || mark === ">") depth--;
    if ((mark === "::" || mark === "/") && depth === 0) {
      breaks.push(index + mark.length);
      parameters = name.length;
    }
  }
  return { breaks, parameters };
}

/** The scopes around a name, the outermost first. A trait's method is in those of its type. */
export function scopesOf(name) {
  const plain = name.match(/^<[&*]?(?:mut |const )?([\w:]+)/)?.[1].concat("::f") ?? name;
  return structureOf(plain).breaks.map((end) => plain.slice(0, end));
}

/** Without parameters and template arguments. */
export function bareName(name) {
  let [bare, depth] = ["", 0];
  for (const [piece] of name.slice(0, structureOf(name).parameters).matchAll(/operator\W+?(?=[(<]|$)|->|./g)) {
    if (piece === "<") depth++;
    if (depth === 0) bare += piece;
    if (piece === ">") depth--;
  }
  return bare;
}

/** Drops the parameters, then scopes and directories from the outside in, a last `Pass`, and then the middle. */
export function fitted(name, room) {
  if (name.length <= room) return name;
  const { breaks, parameters } = structureOf(name);
  const endings = [0, ...breaks].map((start) => (start ? "…" : "") + name.slice(start, parameters));
  const fitting = endings.find((ending) => ending.length <= room);
  if (fitting) return fitting;
  const last = name
    .slice(breaks.at(-1) ?? 0, parameters)
    .replace(/(?<=\w)<.*>$/, "<>")
    .replace(/(?<=\w)Pass$/, "");
  if (last.length <= room) return last;
  return room < 5 ? "" : `${last.slice(0, room >> 1)}…${last.slice(1 + (room >> 1) - room)}`;
}
