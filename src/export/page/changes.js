// What changed since the baseline: by function, and by line in the selected one.

// The measure in full, and then `others` by their changes alone.
function changeColumns({ measure }, others) {
  const change = (at) => (row) => row.after[at] - row.before[at];
  const title = (at) => capital(CHANGE_COUNTS[at].replace(" branches", ""));
  const changeColumn = (at) => countColumn(title(at), change(at), (row) => changeOf(change(at)(row)));
  return [
    changeColumn(measure),
    countColumn("Before", (row) => row.before[measure]),
    countColumn("After", (row) => row.after[measure]),
    ...others.filter((at) => at !== measure).map(changeColumn),
  ];
}

// A row stands for a function with its parts and copies, and selects the hottest of them that ran.
const hottestByFamily = once(() => new Map(scopes[0].rows().toReversed().map(({ fn }) => [fn.family, fn])));
const memberOf = (row) => hottestByFamily().get(row.fn.family) ?? row.fn;

function changedTotals({ counts, total: { before, after } }) {
  const growth = (at) => (before[at] ? ` (${after[at] > before[at] ? "+" : ""}${percent(after[at] - before[at], before[at])})` : "");
  return note(counts.map((at) => make("span.total", `${CHANGE_COUNTS[at]}: `, changeOf(after[at] - before[at]), growth(at))));
}

function drawChanges() {
  const diff = changes.functions;
  const { gaps, emulated } = data.changes.ledger;
  const family = selected()?.family;
  const options = { ...ofFunctions(), choose: (row) => selecting(memberOf(row)), isSelected: (row) => row.fn.family === family };
  const columns = [functionColumn("Function", memberOf), fileColumn, ...changeColumns(diff, diff.counts)];
  return [
    heading(`Changes since ${data.changes.title ?? "the baseline"}`, emulated > 0 && make("span.badge", "emulated baseline"), ofAllThreads()),
    changedTotals(diff),
    diff.rows.length ? table("changes", columns, diff.rows, options) : note("Nothing has changed."),
    diff.leftOut > 0 && note(`${counted(diff.leftOut, "smaller change")} left out; `, command("diff"), " has all."),
    gaps.length > 0 && [note("The baseline is incomplete:"), gapTable("baseline", gaps)],
  ];
}

function drawChangedLines() {
  const fn = selected();
  const diff = changes.lines;
  const line = (row) => having(make("span.name", named(row.srcline && baseName(row.srcline))), { title: row.srcline ?? "" });
  const columns = [textColumn("Line", (row) => row.srcline ?? "", line, "fills"), ...changeColumns(diff, [])];
  const options = { choose: (row) => selecting(fn, row.srcline), isSelected: (row) => row.srcline === chosen("line") };
  return [
    heading("Changed lines", fn && nameLink(fn)),
    table("lines", columns, diff.byFamily.get(fn?.family) ?? [], options),
    note("Lines go by their numbers, so those below an edit show as changed.", diff.leftOut > 0 && ` The ${count(diff.leftOut)} smallest changes of all functions are left out.`),
  ];
}

function addChanges() {
  const holder = pair();
  section("changes", "Changes", [...SELECTION, "search", ...choicesOf("changes"), ...choicesOf("baseline")], drawChanges, holder);
  section("lines", "", [...SELECTION, "line", ...choicesOf("lines")], drawChangedLines, holder);
}
