// The one tooltip of all charts. Focus shows it too, which the browser's own doesn't.

import { element, styled } from "./dom.js";

const GAP = 12;

export function tipped(made, text) {
  made.dataset.tip = text;
  made.ariaLabel = text;
  return made;
}

export function startTooltip() {
  const tip = element("div", { id: "tip", role: "tooltip", hidden: true });
  const show = (target, x, y) => {
    const text = target.closest?.("[data-tip]")?.dataset.tip;
    Object.assign(tip, { hidden: !text, textContent: text ?? "" });
    const left = Math.max(0, Math.min(x + GAP, document.documentElement.clientWidth - tip.offsetWidth - GAP));
    const top = y + GAP + tip.offsetHeight > innerHeight ? y - GAP - tip.offsetHeight : y + GAP;
    styled(tip, { left: `${left}px`, top: `${top}px` });
  };
  addEventListener("pointermove", (event) => show(event.target, event.clientX, event.clientY));
  addEventListener("focusin", ({ target }) => {
    const box = target.getBoundingClientRect();
    show(target, box.left, Math.min(box.bottom, box.top + 2 * GAP));
  });
  addEventListener("keydown", (event) => event.key === "Escape" && show(document, 0, 0));
  addEventListener("popstate", () => show(document, 0, 0));
  document.body.append(tip);
}
