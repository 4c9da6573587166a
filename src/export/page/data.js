// Reads the JSON that the files of export/html write, with the numbers in the order that they have there.

const data = JSON.parse(document.getElementById("data").textContent);
const { ledger, texts } = data;
const unit = ledger.cycles ? "cycles" : "instructions";
// Shares are of the whole recording, whatever the filter or the thread, as in the command.
const whole = ledger[unit];
const cost = (row) => row[unit];

function records(numbers = [], width) {
  return Array.from({ length: numbers.length / width }, (_, at) => numbers.slice(at * width, (at + 1) * width));
}

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return groups;
}

function once(compute) {
  let value;
  return () => (value ??= compute());
}

function readFunction([kind, dso, symbol, folded, stem]) {
  const file = baseName(texts[dso]);
  const name = texts[symbol] ?? (file.startsWith("[") ? file : `[${file || "unknown"}]`);
  return {
    kind: ["function", "inlined", "marker", "command"][kind],
    dso: texts[dso],
    symbol: texts[symbol],
    name,
    folded: texts[folded] ?? name,
    suffixLength: name.length - (texts[stem] ?? name).length,
    // What it shares with its parts and copies, such as "f.cold".
    family: `${kind} ${dso} ${stem}`,
  };
}

const functions = records(data.functions, 5).map(readFunction);
for (const [name, namesakes] of groupBy(functions, (fn) => fn.name))
  for (const fn of namesakes) fn.key = namesakes.length > 1 ? `${name} ${fn.kind} ${fn.dso}` : name;
const functionsByKey = new Map(functions.map((fn) => [fn.key, fn]));

function readCounts(flat, stacks) {
  const rows = new Map();
  const rowOf = (id) => {
    if (!rows.has(id)) rows.set(id, { fn: functions[id], instructions: 0, cycles: 0, total: 0, calls: 0 });
    return rows.get(id);
  };
  const addOwn = (row, instructions, cycles) => {
    row.instructions += instructions;
    row.cycles += cycles;
  };
  // The flat report knows nothing of inlined functions.
  if (!data.inlined) for (const [id, ...own] of records(flat, 3)) addOwn(rowOf(id), ...own);
  for (const [id, calls, instructions, cycles, total] of records(stacks.totals, 5)) {
    const row = rowOf(id);
    row.calls += calls;
    row.total += total;
    if (data.inlined) addOwn(row, instructions, cycles);
  }
  return [...rows.values()].sort((a, b) => cost(b) - cost(a) || b.instructions - a.instructions);
}

function readSamples([id, event, samples, period, eventPeriod]) {
  return { fn: functions[id], event: texts[event], samples, period, eventPeriod };
}

function readDurations([id, calls, min, median, p90, p99, max, tid, depth, ...callers]) {
  const slowest = { tid: tid ? tid - 1 : undefined, depth, callers: callers.map((at) => functions[at]) };
  return { fn: functions[id], calls, min, median, p90, p99, max, slowest };
}

// How far the slowest call stands out. Among a few, none is typical.
const excess = ({ calls, median, max }) => (calls >= data.outlierMinCalls ? max - median : -1);

function readEdge([caller, callee, calls, total, siteCount, ...sites]) {
  const readSite = ([srcline, siteCalls]) => ({ srcline: texts[srcline], calls: siteCalls });
  return { caller: functions[caller], callee: functions[callee], calls, total, siteCount, sites: records(sites, 2).map(readSite) };
}

const placeOf = (file, number) => (file ? `${texts[file]}:${number}` : undefined);

function readListing({ base, lines, code }) {
  const readLine = ([file, number, text, hasCode, executions, instructions, cycles]) => ({
    file: texts[file],
    number,
    srcline: placeOf(file, number),
    text: texts[text],
    hasCode: hasCode > 0,
    executions,
    instructions,
    cycles,
  });
  const readInstruction = ([offset, text, target, file, number, executions, cycles, taken]) => ({
    address: (BigInt(base) + BigInt(offset)).toString(16),
    text: texts[text],
    target: functions[target - 1],
    srcline: placeOf(file, number),
    hasCode: true,
    executions,
    instructions: executions,
    cycles,
    taken,
  });
  const read = (rows, readRow) => rows.map((row) => (row.leftOut ? row : readRow(row)));
  return { lines: read(lines, readLine), code: read(code, readInstruction) };
}

// All that ran, a command or a thread. Its parts are read when they are first wanted.
function readScope({ comm, tid, cost: scopeCost }, index) {
  const stacks = Object.assign({}, ...(data.stacks ?? []).filter((part) => part.scope === index));
  const rows = once(() =>
    data.samples ? records(data.samples[index], 5).map(readSamples) : readCounts(data.flat[index], stacks),
  );
  return {
    key: !index ? "" : tid === undefined ? `comm ${comm}` : String(tid),
    comm,
    tid,
    cost: scopeCost,
    stacks,
    rows,
    rowsByFunction: once(() => groupBy(rows(), (row) => row.fn)),
    durations: once(() => (stacks.durations ?? []).map(readDurations).sort((a, b) => excess(b) - excess(a))),
    edges: once(() => data.callers[index].edges.map(readEdge)),
    hasFoldedEdges: data.callers?.[index].isFolded > 0,
    listing(fn) {
      const found = data.listings?.[index]?.find((listing) => functions[listing.function] === fn);
      return found && readListing(found);
    },
  };
}

const scopes = data.scopes.map(readScope);

const CHANGE_COUNTS = ["instructions", "cycles", "calls", "taken branches", "samples"];

function readDiff({ counts, measure, leftOut, total, rows }) {
  const readChange = (numbers) => {
    const [before, after] = records(numbers, CHANGE_COUNTS.length);
    return { before, after, change: after[measure] - before[measure] };
  };
  const readRow = ([id, srcline, ...numbers]) => ({ fn: functions[id], srcline: texts[srcline], ...readChange(numbers) });
  const all = records(rows, 2 + 2 * CHANGE_COUNTS.length).map(readRow);
  return {
    counts: [...CHANGE_COUNTS.keys()].filter((at) => (counts >> at) & 1),
    measure,
    leftOut,
    total: readChange(total),
    rows: all,
    byFamily: groupBy(all, (row) => row.fn.family),
  };
}

const changes = data.changes && { functions: readDiff(data.changes.functions), lines: readDiff(data.changes.lines) };
