// The table of functions, and beside it the selected one with its callers and callees.

function countColumns() {
  return [
    shareColumn("Self", cost, whole),
    data.stacks && shareColumn("Total", (row) => row.total, whole),
    data.stacks && countColumn("Calls", (row) => row.calls, (row) => (row.fn.kind === "inlined" ? "-" : count(row.calls))),
    countColumn("Instructions", (row) => row.instructions),
    ledger.cycles > 0 && countColumn("Cycles", (row) => row.cycles),
  ];
}

function sampleColumns() {
  return [
    textColumn(data.isOfProbes ? "Probe" : "Event", (row) => named(row.event)),
    countColumn("Share", (row) => row.period / row.eventPeriod, (row) => meter(row.period, row.eventPeriod)),
    countColumn(data.isOfProbes ? "Hits" : "Samples", (row) => row.samples),
  ];
}

function drawFunctions() {
  const columns = [functionColumn(), fileColumn, ...(data.samples ? sampleColumns() : countColumns())];
  return [heading("Functions", faint(count(scope().rows().length))), table("functions", columns, scope().rows(), ofFunctions())];
}

// `end` is the one that is listed: "caller" or "callee". A line leads to the caller's source.
function edgeTable(end, edges) {
  const atLeast = scope().hasFoldedEdges ? "≥ " : "";
  const site = (edge) => ({ srcline, calls }) =>
    srcline && having(link(selecting(edge.caller, srcline), baseName(srcline)), { title: `${counted(calls, "call")} from ${srcline}` });
  const name = (edge) => [
    nameLink(edge[end], end === "caller" && edge.sites[0]?.srcline),
    make("div.sites", edge.sites.map(site(edge)), edge.siteCount > edge.sites.length && `${count(edge.siteCount - edge.sites.length)} more`),
  ];
  const columns = [
    textColumn(end === "caller" ? "Called by" : "Calls to", (edge) => edge[end].name, name, "fills"),
    countColumn("Calls", (edge) => edge.calls, (edge) => atLeast + count(edge.calls)),
    countColumn("Total", (edge) => edge.total, (edge) => [atLeast, meter(edge.total, whole)]),
  ];
  return table(`${end}s`, columns, edges);
}

function drawEdges(fn) {
  const edges = scope().edges();
  if (fn.kind === "inlined") return note("An inlined function has no calls. The flame graph shows where it ran.");
  return [
    scope().hasFoldedEdges && note("These count only the stacks that were kept, and none within [folded]. For all, run ", command("report", "--callers", "--symbols", fn.folded)),
    edgeTable("caller", edges.filter((edge) => edge.callee === fn)),
    edgeTable("callee", edges.filter((edge) => edge.caller === fn)),
  ];
}

function drawSelected() {
  const fn = selected();
  if (!fn) return heading("No function");
  const [row] = scope().rowsByFunction().get(fn) ?? [];
  const figures = row && `${percent(cost(row), whole)} self, ${percent(row.total, whole)} total`;
  return [
    keyed(`name ${fn.key}`, make("h2.whole-name.scrolls", shownName(fn))),
    note(figures || (scope() === scopes[0] ? "It has no row in the table" : "It has no row for this thread"), fn.dso && having(make("span", `; in ${baseName(fn.dso)}`), { title: fn.dso })),
    drawEdges(fn),
  ];
}

function addFunctions() {
  const holder = data.stacks ? pair() : main;
  section("functions", "Functions", [...SELECTION, "search", ...choicesOf("functions")], drawFunctions, holder);
  if (data.stacks) section("callers", "Callers", [...SELECTION, ...choicesOf("callers"), ...choicesOf("callees")], drawSelected, holder);
}
