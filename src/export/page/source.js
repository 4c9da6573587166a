// The selected function's source and instructions. To choose a line in either marks it in both.

// `cells` gives those of a row after its share and its runs. Rows are shaded by their part of the hottest.
function listing(key, titles, rows, cells) {
  const most = largest(rows, (row) => (row.leftOut ? 0 : cost(row)));
  const line = (row) => {
    const share = make("td.number", cost(row) > 0 && percent(cost(row), whole));
    if (row.leftOut) return make("tr.between", share, having(make("td", `${counted(row.leftOut, "cooler row")} left out`), { colSpan: titles.length + 1 }));
    const element = make("tr", share, make("td.number", row.hasCode && count(row.executions)), cells(row));
    if (cost(row)) element.style.background = `hsl(22 95% 55% / ${0.06 + (0.4 * cost(row)) / most})`;
    if (most && cost(row) === most) element.classList.add("hottest");
    if (row.srcline) element.onclick = () => getSelection().isCollapsed && go(selecting(selected(), row.srcline !== chosen("line") && row.srcline));
    return having(element, { srcline: row.srcline });
  };
  const head = ["Share", "Runs", ...titles].map((title, at, all) => make(at + 1 < all.length ? "th.number" : "th", title));
  const box = make("div.listing.scrolls", make("table", make("thead", make("tr", head)), make("tbody", rows.map(line))));
  return keyed(key, having(box, { tabIndex: 0 }));
}

function sourceListing(fn, lines) {
  const file = lines.find((line) => line.file)?.file;
  const changed = changes && new Map(changes.lines.byFamily.get(fn.family)?.map((row) => [row.srcline, row.change]));
  const titles = [changed && "Change", "Line", baseName(file)].filter(Boolean);
  return listing(`source ${fn.key}`, titles, lines, (line) => [
    changed && make("td.number", changed.has(line.srcline) && changeOf(changed.get(line.srcline))),
    having(make("td.number.faint", line.file === file ? String(line.number) : baseName(line.srcline)), { title: line.srcline }),
    make("td.code", line.text ?? faint("(the file was not found)")),
  ]);
}

function codeListing(fn, code) {
  return listing(`code ${fn.key}`, ["Taken", "Address", "Instruction"], code, (row) => [
    make("td.number", row.taken !== undefined && percent(row.taken, row.executions)),
    make("td.number.faint", row.address),
    make("td.code", row.text ?? faint("(its bytes were not found)"), row.target && ["  ", having(link(selecting(row.target), shortName(row.target, INLINE_CHARACTERS)), { title: row.target.name })]),
  ]);
}

function noListing(fn) {
  if (data.noListings) return data.noListings;
  if (fn?.kind === "inlined") return "An inlined function's lines are listed in the function that holds it.";
  if (fn?.kind !== "function" || !fn.symbol) return "Only a function with a symbol has a listing.";
  if (!scopes[0].rowsByFunction().has(fn)) return "It did not run, or does not pass the filters.";
  return ["Only the hottest functions are listed here. For this one, run ", command("annotate", fn.folded)];
}

function drawSource() {
  const fn = selected();
  const title = (...tools) => heading("Source", fn && nameLink(fn), tools);
  const own = scope().listing(fn);
  if (!own && scope() !== scopes[0] && !scope().rowsByFunction().has(fn)) return [title(), note("It did not run in this thread.")];
  const { lines, code } = own ?? scopes[0].listing(fn) ?? {};
  if (!code) return [title(), note(noListing(fn))];
  return [
    title(!own && ofAllThreads()),
    make("div.listings", lines.length > 0 && sourceListing(fn, lines), codeListing(fn, code)),
    !lines.length && note("Its code has no line information."),
    [...lines, ...code].some((row) => row.leftOut) && note("It is long, so only its hottest parts are here. For all of it, run ", command("annotate", fn.folded)),
  ];
}

function markLine() {
  for (const box of document.querySelectorAll(".listing")) {
    for (const row of box.querySelectorAll("tbody tr")) row.classList.toggle("selected", row.srcline === chosen("line"));
    const marked = [...box.querySelectorAll(".selected")];
    reveal(marked.find((row) => row.style.background) ?? marked[0]);
  }
}

function addSource() {
  section("source", "Source", SELECTION, drawSource);
  watch([...SELECTION, "line"], markLine);
}
