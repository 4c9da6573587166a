// Sections, and tables that sort. Only the rows that are shown have elements, so a long table costs
// no more than a short one.

const ROWS_AT_FIRST = 40;
const ROWS_AT_ONCE = 200;
const ROWS_AROUND_SELECTED = 8;

const main = make("main");
const sectionLinks = make("nav");

// `draw` gives a section's content, whenever a choice in `names` has changed. It opens with heading().
function section(id, label, names, draw, holder = main) {
  const element = having(make("section"), { id, tabIndex: -1 });
  if (label) sectionLinks.append(link({ at: id }, label));
  holder.append(element);
  watch(names, () => {
    redraw(element, draw());
    for (const box of element.querySelectorAll(".scrolls")) reveal(box.querySelector(".selected") ?? box.querySelector(".hottest"));
  });
}

// For two sections side by side.
const pair = () => main.appendChild(make("div.pair"));
const heading = (title, ...tools) => make("div.heading", make("h2", title), tools);
// For what is not told apart by thread.
const ofAllThreads = () => scope() !== scopes[0] && make("span.badge", "of all threads");

// A column has a title, a value to sort by, and may say how to show a row.
const textColumn = (title, value, show = value, kind = "text") => ({ title, value, show, kind, isText: true });
const countColumn = (title, value, show = (row) => count(value(row))) => ({ title, value, show, kind: "number" });
const shareColumn = (title, value, all) => countColumn(title, value, (row) => meter(value(row), all));
const functionColumn = (title = "Function", of = (row) => row.fn) =>
  textColumn(title, (row) => of(row).name, (row) => nameLink(of(row)), "fills");
const fileColumn = textColumn("File", (row) => baseName(row.fn.dso), (row) => having(faint(baseName(row.fn.dso)), { title: row.fn.dso ?? "" }), "file");

// The choices that a table has.
const choicesOf = (id) => [`sort.${id}`, `rows.${id}`];
const sortedCache = new WeakMap();

// The order is a column's title, with "-" before it if it descends.
function sortedRows(id, columns, rows) {
  const order = chosen(`sort.${id}`);
  const column = columns.find(({ title }) => title === order.replace(/^-/, ""));
  if (!column) return rows;
  if (sortedCache.get(rows)?.order !== order) {
    const sign = order.startsWith("-") ? -1 : 1;
    const sorted = rows.map((row) => [column.value(row), row]).sort(([a], [b]) => sign * (a < b ? -1 : a > b ? 1 : 0));
    sortedCache.set(rows, { order, rows: sorted.map(([, row]) => row) });
  }
  return sortedCache.get(rows).rows;
}

function columnHeading(id, { title, kind, isText }) {
  const order = chosen(`sort.${id}`);
  const [first, second] = isText ? [title, `-${title}`] : [`-${title}`, title];
  const sort = () => go({ [`sort.${id}`]: order === first ? second : first });
  const cell = make(`th.${kind}`, button(`${id} ${title}`, title, sort));
  if (order === first || order === second) cell.ariaSort = order === title ? "ascending" : "descending";
  return cell;
}

const wideRow = (columnCount, ...children) => make("tr.between", having(make("td", children), { colSpan: columnCount }));

// Options: `passes` filters the rows; `choose` gives the choices that a click on a row makes; and the
// first row that `isSelected` is always shown. The element's `step` moves the selection a row up or down.
function table(id, columnsOrFalse, allRows, { passes, choose, isSelected = () => false } = {}) {
  const columns = columnsOrFalse.filter(Boolean);
  const sorted = sortedRows(id, columns, allRows);
  const rows = passes ? sorted.filter(passes) : sorted;
  const limit = Math.max(ROWS_AT_FIRST, Number(chosen(`rows.${id}`)) || 0);
  const at = rows.findIndex(isSelected);
  const line = (row) => {
    const element = make(isSelected(row) ? "tr.selected" : "tr", columns.map(({ kind, show }) => make(`td.${kind}`, show(row))));
    return choose ? having(element, { onclick: () => getSelection().isCollapsed && go(choose(row)) }) : element;
  };
  const more = (left) =>
    left > 0 && wideRow(columns.length, button(`${id} more`, `${count(left)} more`, () => go({ [`rows.${id}`]: limit + ROWS_AT_ONCE }, "more")));
  const start = at < limit ? limit : Math.max(limit, at - ROWS_AROUND_SELECTED);
  const end = at < limit ? limit : at + ROWS_AROUND_SELECTED + 1;
  const body = [rows.slice(0, limit).map(line), more(start - limit), rows.slice(start, end).map(line), more(rows.length - end)];
  const box = make(
    "div.table.scrolls",
    make("table", make("thead", make("tr", columns.map((column) => columnHeading(id, column)))), make("tbody", body)),
    !rows.length && note(allRows.length ? "The search finds nothing here." : "None."),
  );
  const step = (by) => {
    let next = at < 0 ? 0 : at + by;
    while (rows[next] && isSelected(rows[next])) next += by;
    if (rows[next]) go(choose(rows[next]), `step ${id}`);
  };
  return keyed(id, having(box, { tabIndex: 0, step: choose && step }));
}

// The options of a table whose rows are functions.
function ofFunctions() {
  const [finds, current] = [searchTest(), selected()];
  return {
    passes: (row) => finds(row.fn),
    choose: (row) => selecting(row.fn),
    isSelected: (row) => row.fn === current,
  };
}
