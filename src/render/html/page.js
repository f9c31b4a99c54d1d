// The frame around a view, and the choice of view by the address.

import { address, addressOf, link } from "./address.js";
import { blockElement } from "./blocks.js";
import { drawCharts, element, note } from "./dom.js";
import { build, data, find } from "./model.js";
import { TAB_GROUPS, TABS } from "./tabs.js";
import { startTooltip } from "./tooltip.js";
import { sizeRoots } from "./trees.js";
import { count } from "./units.js";
import { VIEWS } from "./views.js";
import { treemapSection } from "./zoom.js";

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
  for (const { table } of blocks) if (table?.key === "budgets") table.title = "Which budgets?";
  const parts = blocks.filter((block) => !verdict || block.paragraph !== verdict.text).map(blockElement);
  if (charts.bytes) {
    const chart = { key: "map", title: "Where are the bytes?", roots: sizeRoots(charts.bytes) };
    const firstTable = parts.findIndex((part) => part.tagName === "SECTION");
    parts.splice(firstTable, 0, treemapSection({ ...chart, show: (figure) => `${count(figure)} B` }));
  }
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

function tabGroup([name, views]) {
  const links = views.filter((view) => TABS[view].hasAny()).map((view) => link(addressOf(view), TABS[view].name));
  return links.length > 0 && element("div", {}, element("small", {}, name), links);
}

/** A link that was sent has the sort, filter or zoom of the section that its sender looked at. */
function scrollToSection() {
  const keys = [...address().keys()].filter((key) => !["view", "name"].includes(key));
  document.getElementById(keys.at(-1)?.split(".")[0])?.scrollIntoView();
}

const nav = build && element("nav", {}, Object.entries(TAB_GROUPS).map(tabGroup));
const main = element("main", { tabIndex: -1 });
let shownView;

function show() {
  const [view, name] = [
    address().get("view") ?? data.charts.firstView ?? "overview",
    address().get("name") ?? undefined,
  ];
  const [title, parts] = build ? reportView(view, name) : [null, documentView()];
  const focused = document.activeElement.id;
  main.replaceChildren(...parts.filter(Boolean));
  drawCharts();
  document.title = [title, data.title].filter(Boolean).join(" · ");
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === addressOf(view) ? "page" : null;
  const isNew = shownView !== addressOf(view, name);
  if (shownView)
    ((!isNew && document.getElementById(focused)) || main).focus({
      preventScroll: true,
    });
  if (isNew) scrollTo(0, history.state?.scrolled ?? 0);
  if (!shownView && !history.state?.scrolled) scrollToSection();
  shownView = addressOf(view, name);
}

const { narrowing, source } = data;
const theme = element("button", { id: "theme", onclick: switchTheme }, "Light / dark");
const header = element("header", {}, element("h1", {}, data.title), theme);
document.body.append(
  header,
  nav || "",
  narrowing ? element("p", { id: "narrowing", className: "warning" }, narrowing) : "",
  main,
  element("footer", {}, source && element("p", { className: "note" }, source), build && note(build.roughNote)),
);
document.documentElement.dataset.theme = saved((storage) => storage.getItem("passtat-theme")) ?? "";
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
addEventListener("popstate", show);
addEventListener("resize", drawCharts);
startTooltip();
show();
