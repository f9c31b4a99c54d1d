// The frame around a view, and the choice of view by the address.

import { address, addressOf, link } from "./address.js";
import { blockElement } from "./blocks.js";
import { changesSection } from "./charts.js";
import { drawCharts, element, note } from "./dom.js";
import { build, data, find } from "./model.js";
import { TABS } from "./tabs.js";
import { VIEWS } from "./views.js";

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  saved((storage) => storage.setItem("passtat-theme", root.theme));
}

/** A page that is shown inside another may have no storage. */
function saved(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/** The page of any command but `report`. */
function documentView() {
  const { verdict, blocks, charts } = data;
  const parts = blocks.filter((block) => !verdict || block.paragraph !== verdict.text).map(blockElement);
  const opcodes = parts.findIndex((part) => part.id === "opcodes");
  if (charts.changes && opcodes >= 0) parts.splice(opcodes, 0, changesSection(charts.changes));
  return [verdict && element("p", { className: `verdict ${verdict.outcome}` }, verdict.text), ...parts];
}

/** A title and the parts. */
function reportView(view, name) {
  if (Object.hasOwn(TABS, view) && TABS[view].hasAny()) return [TABS[view].name, TABS[view].make()];
  const thing = Object.hasOwn(VIEWS, view) && find(view, name);
  if (!thing) {
    const missing = element("p", { className: "warning" }, `This page has no ${view}${name ? ` “${name}”` : ""}.`);
    return ["Not found", [missing, link(addressOf("overview"), "Go to the overview")]];
  }
  const heading = element("h2", { className: "subject" }, element("small", {}, view), element("span", {}, thing.name));
  return [thing.name, [heading, ...VIEWS[view](thing)]];
}

const tabs = Object.entries(build ? TABS : {})
  .filter(([, tab]) => tab.hasAny())
  .map(([view, tab]) => link(addressOf(view), tab.name));
const main = element("main", { tabIndex: -1 });
let shownView;

function show() {
  const [view, name] = [address().get("view") ?? "overview", address().get("name") ?? undefined];
  const [title, parts] = build ? reportView(view, name) : [null, documentView()];
  const focused = document.activeElement.id;
  main.replaceChildren(...parts.filter(Boolean));
  drawCharts();
  document.title = [title, data.title].filter(Boolean).join(" · ");
  for (const tab of tabs) tab.ariaCurrent = tab.hash === addressOf(view) ? "page" : null;
  const isNew = shownView !== addressOf(view, name);
  if (shownView)
    ((!isNew && document.getElementById(focused)) || main).focus({
      preventScroll: true,
    });
  if (isNew) scrollTo(0, history.state?.scrolled ?? 0);
  shownView = addressOf(view, name);
}

const narrowing = data.charts.overview?.narrowing;
const theme = element("button", { id: "theme", onclick: switchTheme }, "Light / dark");
const header = element("header", {}, element("h1", {}, data.title), theme);
document.body.append(
  header,
  tabs.length ? element("nav", {}, tabs) : "",
  narrowing ? element("p", { id: "narrowing", className: "warning" }, narrowing) : "",
  main,
  build ? element("footer", {}, note(build.roughNote)) : "",
);
document.documentElement.dataset.theme = saved((storage) => storage.getItem("passtat-theme")) ?? "";
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
addEventListener("popstate", show);
addEventListener("resize", drawCharts);
show();
