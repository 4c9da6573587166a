// The regions in which the kernel ran with interrupts off.

function whatRan(region) {
  const [first, others] = [functions[region.functions[0]?.function], region.functionCount - region.functions.length];
  const line = (row) => make("div.ran", meter(cost(row), cost(region)), nameLink(functions[row.function]));
  return make("details", make("summary", named(first?.folded)), region.functions.map(line), others > 0 && faint(`${count(others)} more`));
}

function drawIrqs() {
  const { on, off, unknown, regions } = data.irqs;
  const all = on + off + unknown;
  const start = ({ exception, handler, disabledAt }) =>
    exception || handler ? `[${[exception, handler].filter(Boolean).join(" ")}]` : named(disabledAt);
  const remark = (region) => (region.idle ? " (idle)" : region.unknownState ? " (state unknown)" : "");
  const end = (title, name) => textColumn(title, name, (region) => having(make("span.clipped", name(region)), { title: name(region) }));
  const columns = [
    end("Disabled at", (region) => start(region) + remark(region)),
    end("Enabled at", (region) => named(region.enabledAt)),
    countColumn("Times", (region) => region.count),
    countColumn("Partly seen", (region) => region.partialCount),
    countColumn(`All ${unit}`, cost),
    countColumn("Longest", (region) => (ledger.cycles ? region.maxCycles : region.maxInstructions)),
    textColumn("What ran", (region) => named(functions[region.functions[0]?.function]?.name), whatRan, "fills"),
  ];
  const isFiltered = Object.entries(data.filters).some(([flag, values]) => flag !== "time" && values.length);
  return [
    heading(
      "Interrupts off",
      faint(`off for ${percent(off, all)} of all kernel instructions, unknown for ${percent(unknown, all)}`),
      isFiltered && make("span.badge", "filtered by time only"),
      ofAllThreads(),
    ),
    table("irqs", columns, regions),
  ];
}

function addIrqs() {
  section("irqs", "Interrupts off", ["thread", "names", ...choicesOf("irqs")], drawIrqs);
}
