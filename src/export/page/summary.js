// The top of the page: its controls, the ledger and the advice. And at its end, the files that it carries.

function scopeChoice() {
  const option = ({ key, comm, tid, cost: own }) => {
    const share = data.samples ? counted(own, data.isOfProbes ? "hit" : "sample") : percent(own, whole);
    return having(make("option", `${named(comm)} ${tid ?? ""} (${share})`), { value: key });
  };
  const group = (label, members, others, flag) =>
    members.length > 0 &&
    having(
      make("optgroup", members.map(option), others > 0 && having(make("option", `${count(others)} more: export with ${flag}`), { disabled: true })),
      { label },
    );
  const choice = make(
    "select",
    having(make("option", "All threads"), { value: "" }),
    group("Commands", scopes.slice(1).filter(({ tid }) => tid === undefined), data.otherCommands, "--comms"),
    group("Threads", scopes.filter(({ tid }) => tid !== undefined), data.otherThreads, "--tid"),
  );
  watch(["thread"], () => (choice.value = scope().key));
  return having(choice, { id: "thread", ariaLabel: "Thread", onchange: () => go({ thread: choice.value }) });
}

function searchBox() {
  const input = having(make("input"), { id: "search", type: "search", placeholder: "Search functions", ariaLabel: "Search functions" });
  watch(["search"], () => (input.value = chosen("search")));
  return having(input, { oninput: () => go({ search: input.value }, "search") });
}

function namesSwitch() {
  const input = having(make("input"), { type: "checkbox", onchange: toggleNames });
  watch(["names"], () => (input.checked = showsFullNames()));
  return make("label", input, "Full names");
}

// A link may have been made from another export.
function missingChoices() {
  const line = make("p.missing");
  watch(SELECTION, () =>
    redraw(
      line,
      chosen("thread") !== scope().key && `This page has no thread ${chosen("thread")}, so it shows all. `,
      chosen("fn") && !functionsByKey.has(chosen("fn")) && `This page has no function ${chosen("fn")}, so it shows the hottest.`,
    ),
  );
  return line;
}

function header() {
  const emulated = ledger.cycles ? "emulated, with modelled cycles" : "emulated, not from hardware";
  const current = make("div.current");
  watch(SELECTION, () => {
    redraw(current, selected() && nameLink(selected()));
    document.title = [selected()?.folded, data.title, "sightline"].filter(Boolean).join(" - ");
  });
  const controls = [
    scopes.length > 1 && scopeChoice(),
    searchBox(),
    functions.some((fn) => fn.folded !== fn.name) && namesSwitch(),
    button("keys", "Keys", showKeys),
  ];
  return make(
    "header",
    make("div", make("span.brand", "sightline"), make("h1", data.title), ledger.emulated > 0 && make("span.badge", emulated), make("div.controls", controls)),
    make("div", sectionLinks, current),
    missingChoices(),
  );
}

function gapTable(id, gaps) {
  const columns = [
    textColumn("Gap", (gap) => gap.reason),
    countColumn("Count", (gap) => gap.count),
    countColumn("Share", (gap) => gap.millionths, (gap) => (gap.millionths ? percent(gap.millionths, 1e6) : "-")),
    textColumn("What happened, and what to do", (gap) => gap.message, undefined, "prose"),
  ];
  return table(id, columns, gaps);
}

function ledgerTiles() {
  const tile = (value, label) => make("div.tile", make("b", value), " ", label);
  const tiles = ledger.sampled
    ? tile(count(ledger.samples), data.isOfProbes ? "hits" : "samples")
    : [
        tile(count(ledger.instructions), "instructions"),
        ledger.cycles > 0 && tile(count(ledger.cycles), ledger.emulated ? "modelled cycles" : "cycles"),
        tile(count(ledger.exceptions), "exceptions"),
        tile(size(ledger.traceBytes), "of trace"),
      ];
  const verdict = ledger.gaps.length
    ? make("div.tile.incomplete", make("b", "Incomplete"), ` ${counted(sum(ledger.gaps, (gap) => gap.count), "gap")}, listed below`)
    : make("div.tile.complete", make("b", "Complete"), " nothing is lost or undecoded");
  return make("div.tiles", tiles, verdict);
}

function advice() {
  const filters = Object.entries(data.filters).filter(([, values]) => values.length);
  const flags = filters.map(([flag, values]) => `--${flag} ${values.join(",")}`).join(" ");
  const forCycles = data.isCapture ? "turn them on in the trace unit" : "record with -e cs_etm/cycacc/";
  const lines = [
    flags && ["Filtered by ", make("code", flags), ". The figures above, and what shares are of, are not."],
    !scopes[0].rows().length && (flags ? "Nothing passes the filters." : "Nothing could be decoded."),
    data.advice,
    !ledger.hasCycles && ledger.instructions > 0 && `The trace has no cycle counts; to see where time goes, ${forCycles}.`,
    ledger.unattributedCycles > 0 && `Cycles that belong to no instruction: ${count(ledger.unattributedCycles)}`,
  ];
  return lines.map((line) => line && note(line));
}

function addSummary() {
  main.append(having(make("div", ledgerTiles(), advice()), { id: "ledger" }));
  if (ledger.gaps.length) section("gaps", "", choicesOf("gaps"), () => gapTable("gaps", ledger.gaps));
}

function addFiles() {
  if (!data.outsideFiles.length) return;
  section("files", "", [], () => [
    heading("Files that this page carries"),
    note("It holds source, code or names from these files, which are outside the recording and the paths that were given."),
    make("ul.paths", data.outsideFiles.map((path) => make("li", path))),
  ]);
}
