const data = JSON.parse(document.getElementById("data").textContent);
const hotspots = data.blocks.find((block) => block.table?.key === "hotspots")?.table;
const dialog = element("dialog", { onclick: (event) => event.target === dialog && dialog.close() });

function showPassesOf(name) {
  const functions = hotspots.columns.find((column) => column.key === "function");
  const rows = [...functions.cells.keys()].filter((row) => functions.cells[row] === name);
  const columns = hotspots.columns.filter((column) => column !== functions);
  const notes = ["A log keeps the passes that matter to a function, by time or by growth."];
  const close = element("button", { className: "close", onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(tableSection({ key: "function-passes", title: name, columns, notes }, { rows }), close);
  dialog.showModal();
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

const openFunction = hotspots && showPassesOf;
const parts = data.blocks.map((block) => {
  if (block.table) return tableSection(block.table, { open: openFunction });
  if (block.image) return element("img", { src: `data:image/svg+xml,${encodeURIComponent(block.image)}`, alt: "Box plots" });
  if (block.command) return element("pre", {}, block.command);
  return block.heading ? element("h2", {}, block.heading) : element("p", {}, block.paragraph);
});
const { treemap, heat, changes } = data.charts;
const charts = [treemap && treemapSection(treemap, openFunction), changes && changesSection(changes)].filter(Boolean);
parts.splice(Math.max(0, parts.findIndex((part) => part.tagName === "SECTION")), 0, ...charts);
if (heat) parts.push(heatSection(heat));

document.title = data.title;
const links = parts.filter((part) => part.id).map((part) => element("a", { href: `#${part.id}` }, part.id.replaceAll("_", " ")));
const header = element("header", {}, element("h1", {}, data.title), element("button", { id: "theme", onclick: switchTheme }, "Light / dark"));
document.body.append(header, element("nav", {}, ...links), ...parts, dialog);
