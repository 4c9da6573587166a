// Draws the report from its JSON. Text from the recording only ever becomes a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const ledger = data.ledger;
const unit = ledger.cycles ? "cycles" : "instructions";
const whole = ledger[unit];
const ROWS_AT_FIRST = 15;
const ROWS_AT_ONCE = 200;

// `kind` is a tag and its classes, as in "td.number".
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const grouping = new Intl.NumberFormat("en-US");
const count = (number) => grouping.format(number);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, all) => (all ? `${((100 * part) / all).toFixed(2)}%` : "-");
const baseName = (path) => path?.slice(path.lastIndexOf("/") + 1) ?? "";
const named = (name) => name ?? "[unknown]";
const cost = (row) => row[unit];
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function meter(part, all) {
  const bar = make("i");
  bar.style.width = `${all ? Math.min(100, (100 * part) / all) : 0}%`;
  return make("span.meter", make("span.track", bar), percent(part, all));
}

function button(label, action) {
  return Object.assign(make("button", label), { onclick: action });
}

function searchBox(placeholder, action) {
  const input = Object.assign(make("input"), { type: "search", placeholder, ariaLabel: placeholder });
  input.oninput = () => action(input.value);
  return input;
}

// A column has a title, a value to sort by, and may say how to show a row.
const textColumn = (title, value, show) => ({ title, value, show: show ?? value, kind: "text" });
const countColumn = (title, value) => ({
  title,
  value,
  show: (row) => (value(row) < 0 ? "-" : count(value(row))),
  kind: "number",
});
const shareColumn = (title, value, all) => ({
  title,
  value,
  show: (row) => meter(value(row), all),
  kind: "number",
});

// Only the rows that are shown have elements, so a long table costs no more than a short one.
class Table {
  constructor(columns, rows) {
    Object.assign(this, { columns, rows, limit: ROWS_AT_FIRST, passes: () => true });
    this.element = make("div.table");
    this.draw();
  }

  sort(column) {
    const first = column.kind === "text" ? 1 : -1;
    this.direction = this.sorted === column ? -this.direction : first;
    this.sorted = column;
    const keyed = this.rows.map((row) => [column.value(row), row]);
    keyed.sort(([a], [b]) => this.direction * (a < b ? -1 : a > b ? 1 : 0));
    this.rows = keyed.map(([, row]) => row);
    this.draw();
  }

  filter(passes) {
    this.passes = passes;
    this.draw();
  }

  heading(column) {
    const cell = make(`th.${column.kind}`, button(column.title, () => this.sort(column)));
    if (column === this.sorted) cell.ariaSort = this.direction > 0 ? "ascending" : "descending";
    return cell;
  }

  draw() {
    const rows = this.rows.filter(this.passes);
    const line = (row) => make("tr", this.columns.map((c) => make(`td.${c.kind}`, c.show(row))));
    const more = () => {
      this.limit += ROWS_AT_ONCE;
      this.draw();
    };
    this.element.replaceChildren(
      make(
        "table",
        make("thead", make("tr", this.columns.map((column) => this.heading(column)))),
        make("tbody", rows.slice(0, this.limit).map(line)),
      ),
      rows.length > this.limit
        ? make("p.more", button(`Show more (${count(rows.length - this.limit)} left)`, more))
        : "",
    );
  }
}

const links = make("nav");
const main = make("main");

function section(id, title, tools, ...content) {
  links.append(Object.assign(make("a", title), { href: `#${id}` }));
  const heading = make("div.heading", make("h2", title), tools);
  main.append(Object.assign(make("section", heading, ...content), { id }));
}

function drawLedger() {
  const tile = (value, label) => make("div.tile", make("b", value), label);
  const tiles = ledger.sampled
    ? [tile(count(ledger.samples), "samples")]
    : [
        tile(count(ledger.instructions), "instructions"),
        ledger.cycles > 0 && tile(count(ledger.cycles), ledger.emulated ? "modelled cycles" : "cycles"),
        tile(count(ledger.exceptions), "exceptions"),
        tile(size(ledger.traceBytes), "of trace"),
      ];
  const verdict = ledger.gaps.length
    ? make("div.tile.incomplete", make("b", "Incomplete"), `${counted(sum(ledger.gaps, (gap) => gap.count), "gap")}, listed below`)
    : make("div.tile.complete", make("b", "Complete"), "nothing is lost or undecoded");
  const gaps = [
    textColumn("Gap", (gap) => gap.reason),
    countColumn("Count", (gap) => gap.count),
    { ...countColumn("Share", (gap) => gap.millionths), show: (gap) => (gap.millionths ? percent(gap.millionths, 1e6) : "-") },
    textColumn("What happened, and what to do", (gap) => gap.message, (gap) => make("span.prose", gap.message)),
  ];
  const content = make(
    "div",
    make("div.tiles", tiles, verdict),
    ledger.gaps.length > 0 && make("section", new Table(gaps, ledger.gaps).element),
    ledger.unattributedCycles > 0 &&
      make("p.note", `Cycles that belong to no instruction: ${count(ledger.unattributedCycles)}`),
    data.filtered > 0 && make("p.note", "These figures are of the whole recording. Filters chose what follows."),
  );
  main.append(Object.assign(content, { id: "ledger" }));
}

function readFunction([symbol, dso, comm, kind, chosen, calls, ...costs]) {
  const file = baseName(dso);
  return {
    name: symbol ?? (file.startsWith("[") ? file : `[${file || "unknown"}]`),
    symbol,
    dso,
    comm,
    kind: ["function", "inlined", "marker"][kind],
    chosen,
    calls: kind === 1 ? -1 : calls,
    instructions: costs[0],
    cycles: costs[1],
    total: ledger.cycles ? costs[3] : costs[2],
  };
}

function drawFlame(functions) {
  const holder = make("div.flame");
  const detail = make("p.detail");
  const found = make("span.found");
  const flame = new Flame(holder, growTree(data.frames, functions), (frame) =>
    detail.replaceChildren(
      make("b", frame.name),
      make("span", `${count(frame.total)} ${unit}, ${percent(frame.total, whole)}`),
      frame.fn?.calls > 0 ? make("span", counted(frame.calls, "call")) : "",
      make("span", frame.fn?.dso),
    ),
  );
  const search = searchBox("Search frames", (term) => {
    const total = flame.search(term);
    found.textContent = term && `${percent(total, whole)} match`;
  });
  const kinds = new Set(functions.map((fn) => frameClass({ fn })));
  const legend = Object.entries(FRAME_HUES)
    .filter(([kind]) => kinds.has(kind))
    .map(([kind, hue]) => {
      const swatch = make("i");
      swatch.style.background = `hsl(${hue + 13} 75% 70%)`;
      return make("span.key", swatch, kind);
    });
  section(
    "flame",
    "Flame graph",
    [legend, found, search, button("Reset zoom", () => flame.zoom(flame.root))].flat(),
    detail,
    holder,
    data.leastTotal > 1 && make("p.note", `Frames of under ${count(data.leastTotal)} ${unit} count in their callers.`),
  );
  return flame;
}

const fileColumn = textColumn("File", (row) => baseName(row.dso), (row) =>
  Object.assign(make("span.faint", baseName(row.dso)), { title: row.dso ?? "" }),
);

function tableSection(id, title, columns, rows, name) {
  const table = new Table(columns, rows);
  const filter = (term) => table.filter((row) => name(row).toLowerCase().includes(term.toLowerCase()));
  section(id, title, [make("span.faint", count(rows.length)), searchBox("Filter by name", filter)], table.element);
}

function drawFunctions(functions) {
  const name = (fn) => {
    const at = data.listings?.findIndex(({ symbol, dso }) => symbol === fn.symbol && dso === fn.dso);
    if (!(at >= 0) || fn.kind !== "function") return fn.name;
    return Object.assign(make("a", fn.name), { href: "#source", onclick: () => showListing(at) });
  };
  const label = (fn) => make("span.name", name(fn), fn.kind === "inlined" && make("span.faint", " inlined"));
  const columns = [
    textColumn("Function", (fn) => fn.name, label),
    fileColumn,
    functions.some((fn) => fn.comm !== functions[0].comm) && textColumn("Command", (fn) => named(fn.comm)),
    shareColumn("Self", cost, whole),
    data.frames && shareColumn("Total", (fn) => fn.total, whole),
    data.frames && countColumn("Calls", (fn) => fn.calls),
    countColumn("Instructions", (fn) => fn.instructions),
    ledger.cycles > 0 && countColumn("Cycles", (fn) => fn.cycles),
  ];
  const rows = functions.filter((fn) => fn.chosen).sort((a, b) => cost(b) - cost(a));
  tableSection("functions", "Functions", columns.filter(Boolean), rows, (fn) => fn.name);
}

function drawSamples(rows) {
  const name = (row) => named(row.symbol);
  const columns = [
    textColumn("Function", name, (row) => make("span.name", name(row))),
    fileColumn,
    textColumn("Event", (row) => named(row.event)),
    countColumn("Samples", (row) => row.samples),
  ];
  tableSection("functions", "Functions", columns, rows, name);
}

// A row of a listing, shaded by its part of the hottest.
function heated(part, most, ...cells) {
  const row = make("tr", cells);
  if (part) row.style.background = `hsl(22 95% 55% / ${0.06 + (0.4 * part) / most})`;
  return row;
}

function listing(titles, rows, cells) {
  const most = rows.reduce((top, row) => Math.max(top, cost(row)), 1);
  const line = (row) =>
    heated(
      cost(row),
      most,
      make("td.number", cost(row) > 0 && percent(cost(row), whole)),
      make("td.number", row.hasCode && count(row.executions)),
      ...cells(row),
    );
  const head = ["Share", "Runs", ...titles].map((title, at, all) => make(at + 1 < all.length ? "th.number" : "th", title));
  const lines = rows.map(line);
  lines[rows.findIndex((row) => cost(row) === most)]?.classList.add("hottest");
  return make("div.listing", make("table", make("thead", make("tr", head)), make("tbody", lines)));
}

function readLine([file, number, text, hasCode, executions, instructions, cycles]) {
  return { file, number, text, hasCode: hasCode > 0, executions, instructions, cycles };
}

function readInstruction([address, text, target, executions, cycles, taken]) {
  return { address, text, target, hasCode: true, executions, instructions: executions, cycles, taken };
}

const listings = make("div.listings");
const choice = Object.assign(make("select"), { ariaLabel: "Function" });

// The section has to be in the document, so that its hottest rows can be scrolled to.
function showListing(at) {
  const { lines, code, isCut } = data.listings[at];
  const source = lines.map(readLine);
  const hasOneFile = source.every((line) => line.file === source[0].file);
  choice.selectedIndex = at;
  listings.replaceChildren(
    source.length
      ? listing(["Line", hasOneFile ? source[0].file : "Source"], source, (line) => [
          make("td.number.faint", hasOneFile ? line.number : `${line.file}:${line.number}`),
          make("td.code", line.text ?? "(the file was not found)"),
        ])
      : "",
    listing(["Taken", "Address", "Instruction"], code.map(readInstruction), (row) => [
      make("td.number", row.taken !== undefined && percent(row.taken, row.executions)),
      make("td.number.faint", row.address),
      make("td.code", row.text, row.target && make("span.faint", `  ${row.target}`)),
    ]),
    isCut ? make("p.note", "This is the hottest part of a long function; sightline annotate shows all of it.") : "",
  );
  for (const row of listings.querySelectorAll(".hottest")) {
    const pane = row.closest(".listing");
    pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
  }
}

function drawListings() {
  choice.append(...data.listings.map((fn) => make("option", `${fn.symbol}  (${percent(cost(fn), whole)})`)));
  choice.onchange = () => showListing(choice.selectedIndex);
  section("source", "Source", choice, listings);
}

function drawIrqs({ on, off, unknown, regions }) {
  const all = on + off + unknown;
  const what = (region) =>
    make(
      "details",
      make("summary.name", named(region.functions[0]?.symbol)),
      region.functions.map((fn) => make("div.name", meter(cost(fn), cost(region)), " ", named(fn.symbol))),
    );
  const start = ({ exception, handler, disabledAt }) =>
    exception || handler ? `[${[exception, handler].filter(Boolean).join(" ")}]` : named(disabledAt);
  const remark = (region) => (region.idle ? " (idle)" : region.unknownState ? " (state unknown)" : "");
  const end = (title, name) => textColumn(title, name, (region) => make("span.name", name(region)));
  const columns = [
    end("Disabled at", (region) => start(region) + remark(region)),
    end("Enabled at", (region) => named(region.enabledAt)),
    countColumn("Times", (region) => region.count),
    countColumn("Partly seen", (region) => region.partialCount),
    countColumn(`All ${unit}`, cost),
    countColumn("Longest", (region) => (ledger.cycles ? region.maxCycles : region.maxInstructions)),
    textColumn("What ran", (region) => named(region.functions[0]?.symbol), what),
  ];
  const summary = `off for ${percent(off, all)} of all kernel instructions, unknown for ${percent(unknown, all)}`;
  section("irqs", "Interrupts off", make("span.faint", summary), new Table(columns, regions).element);
}

function drawLayout({ type, sizeBytes, lineBytes, samples, members }) {
  const columns = [
    countColumn("Offset", (member) => member.offset),
    countColumn("Size", (member) => member.size),
    countColumn("Cache line", (member) => Math.floor(member.offset / lineBytes)),
    textColumn("Member", (member) => member.name ?? "", (member) => make(member.name ? "span.name" : "span.faint", member.name ?? "hole")),
    textColumn("Type", (member) => member.type ?? "", (member) => make("span.faint", member.type)),
    shareColumn("Accesses", (member) => member.samples, samples),
    countColumn("Reads", (member) => member.reads),
    countColumn("Writes", (member) => member.writes),
    ledger.sampled > 0 && countColumn("In a shared line", (member) => member.sharedWrites),
  ];
  const about = make("span.faint", ` ${count(sizeBytes)} bytes, ${count(samples)} accesses`);
  return make("div", make("h3", type, about), new Table(columns.filter(Boolean), members).element);
}

function drawPage() {
  const functions = data.functions?.map(readFunction);
  const emulated = ledger.cycles ? "emulated, with modelled cycles" : "emulated, not from hardware";
  document.title = `${data.title ?? "report"} - sightline`;
  drawLedger();
  const flame = data.frames?.length && drawFlame(functions);
  if (functions) drawFunctions(functions);
  if (data.samples) drawSamples(data.samples);
  if (data.listings?.length) drawListings();
  if (data.noListings) section("source", "Source", "", make("p.note", data.noListings));
  if (data.irqs) drawIrqs(data.irqs);
  if (data.layouts?.length) section("layouts", "Struct layouts", "", ...data.layouts.map(drawLayout));
  document.body.prepend(
    make("header", make("span.brand", "sightline"), make("h1", data.title), ledger.emulated > 0 && make("span.badge", emulated), links),
    main,
    make("footer", `Made by sightline ${data.version}. The flame graph is drawn by d3-flame-graph.`),
  );
  if (data.listings?.length) showListing(Math.max(0, data.listings.findIndex((fn) => fn.lines.length)));
  if (!flame) return;
  flame.draw();
  addEventListener("resize", () => flame.draw());
}

drawPage();
