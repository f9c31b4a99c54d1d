const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/** An element whose string children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A table that sorts and filters. Only the rows on show are elements, so any length is quick. */
function tableSection(table, { rows = [...Array(table.rows).keys()], open } = {}) {
  const state = { sorted: null, descending: false, filter: "", limit: rows.length <= 2 * FIRST_ROWS ? rows.length : FIRST_ROWS };
  const names = table.columns.filter((column) => !column.figures);
  const largest = table.columns.map((column) => column.figures?.reduce((most, figure) => Math.max(most, Math.abs(figure)), 0));
  const body = element("tbody");
  const more = element("button", { className: "more", onclick: () => update({ limit: state.limit + MORE_ROWS }) });

  function cell(column, index, row) {
    if (!column.cells) {
      const bar = element("div");
      bar.style.width = `${(100 * Math.abs(column.figures[row])) / (largest[index] || 1)}%`;
      return element("td", { className: "bar" }, bar);
    }
    const text = column.cells[row];
    if (column.figures) return element("td", {}, text);
    const opens = open && column.key === "function" && text;
    const content = opens ? element("button", { className: "link", onclick: () => open(text) }, text) : text;
    return element("td", { className: "name", title: text }, content);
  }

  function update(change) {
    Object.assign(state, change);
    const matches = (row) => names.some((column) => column.cells[row].toLowerCase().includes(state.filter));
    const shown = state.filter ? rows.filter(matches) : [...rows];
    if (state.sorted) {
      const keys = state.sorted.figures ?? state.sorted.cells;
      const order = (a, b) => (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : 0);
      shown.sort(state.descending ? (a, b) => order(b, a) : order);
    }
    const line = (row) => element("tr", {}, ...table.columns.map((column, index) => cell(column, index, row)));
    body.replaceChildren(...shown.slice(0, state.limit).map(line));
    more.hidden = shown.length <= state.limit;
    more.textContent = `Show more (${(shown.length - state.limit).toLocaleString("en")} left)`;
    heads.forEach((head, index) => {
      head.ariaSort = table.columns[index] !== state.sorted ? null : state.descending ? "descending" : "ascending";
    });
  }

  const heads = table.columns.map((column) => {
    const onclick = () => update({ sorted: column, descending: column === state.sorted ? !state.descending : !!column.figures });
    const content = column.cells ? element("button", { onclick }, column.title) : "";
    return element("th", { className: column.figures ? "" : "name" }, content);
  });
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", hidden: rows.length < 2 });
  filter.oninput = () => update({ filter: filter.value.toLowerCase() });
  const totals = (table.total ?? []).map((text, index) => element("td", { className: heads[index].className }, text));
  const grid = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body, element("tfoot", {}, element("tr", {}, ...totals)));
  update({});
  return element(
    "section",
    { id: table.key },
    element("div", { className: "bar-above" }, element("h2", {}, table.title), filter),
    rows.length ? element("div", { className: "scroll" }, grid) : element("p", {}, "None."),
    more,
    ...table.notes.map((note) => element("p", { className: "note" }, note)),
  );
}
