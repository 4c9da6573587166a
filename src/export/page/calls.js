// How long calls took: the functions whose slowest call stands out, and the selected one's slowest.

const MEASURES = { 2: "instructions", 3: "cycles" };
const callUnit = MEASURES[scopes[0].stacks.measure];

function drawDurations() {
  const columns = [
    functionColumn(),
    fileColumn,
    countColumn("Calls", (row) => row.calls),
    countColumn("Median", (row) => row.median),
    countColumn("p90", (row) => row.p90),
    countColumn("p99", (row) => row.p99),
    countColumn("Slowest", (row) => row.max),
  ];
  return [
    heading("Slowest calls", faint(`in ${callUnit}, of the calls that were seen whole`)),
    table("durations", columns, scope().durations(), ofFunctions()),
    note("A percentile here can be up to 1/64 too low. ", command("calls"), " has it exactly."),
  ];
}

function slowestStack({ max, slowest: { tid, depth, callers } }) {
  return [
    note(`The slowest took ${count(max)} ${callUnit}`, tid !== undefined && ` in thread ${tid}`, callers.length ? ", under:" : "."),
    make("div.stack", callers.map((fn) => nameLink(fn)), depth > callers.length && faint(`${count(depth - callers.length)} more`)),
  ];
}

function histogram(numbers) {
  const bins = records(numbers, 3);
  // On a scale of logarithms, where the one slow call shows.
  const most = Math.log1p(largest(bins, ([, , calls]) => calls));
  const column = ([min, max, calls]) => {
    const element = having(make("i"), { title: `${count(min)} to ${count(max)} ${callUnit}: ${counted(calls, "call")}` });
    element.style.height = `${(100 * Math.log1p(calls)) / most}%`;
    return element;
  };
  return bins.length > 1 && make("div.histogram", faint(count(bins[0][0])), make("div", bins.map(column)), faint(count(bins.at(-1)[1])));
}

function causeLine({ function: id, extra, srcline, within, parting }, list) {
  const branch = ({ function: at, offset, srcline: line, taken, slowCount, typicalCount }) => [
    "they part at ",
    link(selecting(functions[at], line), line ? baseName(line) : `${shortName(functions[at], INLINE_CHARACTERS)}+0x${offset.toString(16)}`),
    `, ${taken ? "taken" : "not taken"} ${counted(slowCount, "time")} in ${counted(list.slowCount, "slow call")}`,
    ` and ${counted(typicalCount, "time")} in ${counted(list.typicalCount, "typical one")}`,
  ];
  return make(
    "div.cause",
    make("div.ran", changeOf(extra), nameLink(functions[id], srcline)),
    within !== undefined && note(`within ${shortName(functions[within], INLINE_CHARACTERS)}`),
    parting && note(branch(parting)),
  );
}

function callList(fn, list) {
  const columns = [
    countColumn("Call", (call) => call.number, (call) => `#${call.number}`),
    countColumn("Thread", (call) => call.tid ?? -1, (call) => String(call.tid ?? "-")),
    countColumn(capital(callUnit), (call) => call[callUnit], (call) => `${call.isWhole ? "" : "≥ "}${count(call[callUnit])}`),
    textColumn("Cause", (call) => functions[call.cause]?.name ?? "", (call) => call.cause !== undefined && nameLink(functions[call.cause]), "fills"),
  ];
  const others = list.causeCount - list.causes.length;
  return [
    histogram(list.bins),
    list.causes.length > 0 && note(`What a slow call did more of, in ${callUnit}:`),
    keyed(`causes ${fn.key}`, make("div.causes.scrolls", list.causes.map((cause) => causeLine(cause, list)), others > 0 && note(`and ${count(others)} more`))),
    table("slowest", columns, list.calls),
    list.calls.length > 0 && note(`The slowest ${list.calls.length} of ${count(list.totalCount)}. For one alone, export with `, make("code", `--call ${quoted(`${fn.folded}#${list.calls[0].number}`)}`)),
  ];
}

function drawSlowest() {
  const fn = selected();
  const durations = scope().durations().find((row) => row.fn === fn);
  const list = data.callLists.find((found) => functions[found.function] === fn);
  const title = (badge) => make("div.heading", make("h2", fn ? nameLink(fn) : "No function"), badge);
  if (!durations) return [title(), note("None of its calls was seen from start to end.")];
  if (list?.calls) return [title(ofAllThreads()), callList(fn, list)];
  const more = list?.noList ?? (fn.kind === "function" && fn.symbol && ["For every call, and why the slow ones are slow, run ", command("calls", fn.folded)]);
  return [title(), slowestStack(durations), more && note(more)];
}

function addCalls() {
  const holder = pair();
  section("calls", "Slowest calls", [...SELECTION, "search", ...choicesOf("durations")], drawDurations, holder);
  section("slowest", "", [...SELECTION, ...choicesOf("slowest")], drawSlowest, holder);
}
