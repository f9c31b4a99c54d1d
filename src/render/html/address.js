// All that the page shows is told by the part of its address after `#`.

import { element } from "./dom.js";

export const address = () => new URLSearchParams(location.hash.slice(1));

export const addressOf = (view, name) => `#${new URLSearchParams(name === undefined ? { view } : { view, name })}`;

/** The address with some values replaced. An array repeats its key, and an empty value removes it. */
export function addressWith(changes) {
  const next = address();
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of Array.isArray(values) ? values : [values].filter(Boolean)) next.append(key, value);
  }
  return `#${next}`;
}

/** For a change that its widget has drawn itself. Back undoes it, unless it only `amends` the last one. */
export function remember(changes, amends = false) {
  history[amends ? "replaceState" : "pushState"](history.state, "", addressWith(changes));
}

/** Dragging over a name selects it. */
export const link = (href, text) => element("a", { href, draggable: false }, text);

/** A thing has a `kind`, which is the name of its view, and a `key` that tells it from the others of that kind. */
export const linkTo = (thing, text = thing.name) => link(addressOf(thing.kind, thing.key), text);

export const isSelecting = () => !getSelection().isCollapsed;
