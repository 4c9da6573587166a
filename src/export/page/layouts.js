// The types that were touched, and the members of the chosen one.

// A longer run of members that nothing touched is one row, so that the hot ones are all in sight.
const MAX_COLD_MEMBERS = 3;

const types = data.accesses?.types ?? [];
const chosenType = () => types.find(({ name }) => name === chosen("type")) ?? types.find((type) => type.hasMembers) ?? types[0];

function drawTypes() {
  const { samples, unresolved, notes } = data.accesses;
  const current = chosenType();
  const name = (type) => having(link({ type: type.name }, make("span.method", type.name)), { className: "name", title: type.name });
  const columns = [
    textColumn("Type", (type) => type.name, name, "fills"),
    shareColumn("Share", (type) => type.samples, samples),
    countColumn("Accesses", (type) => type.samples),
  ];
  return [
    heading("Data", ofAllThreads()),
    types.length > 0 && table("types", columns, types, { choose: (type) => ({ type: type.name }), isSelected: (type) => type === current }),
    unresolved.map((lack) => note(`${percent(lack.samples, samples)} has no name`, lack.dso && `, most of it in ${baseName(lack.dso)}`, `: ${lack.message}`)),
    notes.map((text) => note(text)),
  ];
}

// Runs of members, each either touched or not.
function runsOf(members) {
  const runs = [];
  for (const member of members) {
    if (runs.length && !runs.at(-1)[0].samples === !member.samples) runs.at(-1).push(member);
    else runs.push([member]);
  }
  return runs;
}

function memberTable({ lineBytes, samples, members }) {
  const clipped = (kind, text) => having(make(`span.clipped.${kind}`, text), { title: text ?? "" });
  const columns = [
    countColumn("Offset", (member) => member.offset),
    countColumn("Size", (member) => member.size, (member) => (member.bits ? counted(member.bits, "bit") : count(member.size))),
    countColumn("Line", (member) => Math.floor(member.offset / lineBytes)),
    textColumn("Member", undefined, (member) => clipped(member.name === null ? "faint" : "member", member.name ?? "hole")),
    textColumn("Type", undefined, (member) => clipped("faint", member.type), "fills"),
    shareColumn("Share", (member) => member.samples, samples),
    countColumn("Reads", (member) => member.reads),
    countColumn("Writes", (member) => member.writes),
    members.some((member) => member.sharedWrites) && countColumn("In a shared line", (member) => member.sharedWrites),
  ].filter(Boolean);
  const line = (member) => make("tr", columns.map(({ kind, show }) => make(`td.${kind}`, show(member))));
  const cold = (run) =>
    wideRow(columns.length, link({ members: "all" }, `${counted(run.filter(({ name }) => name !== null).length, "member")} from offset ${count(run[0].offset)} not touched`));
  const isFolded = (run) => !run[0].samples && run.length > MAX_COLD_MEMBERS && !chosen("members");
  const head = make("tr", columns.map(({ kind, title }) => make(`th.${kind}`, title)));
  return make("div.members", make("table", make("thead", head), make("tbody", runsOf(members).map((run) => (isFolded(run) ? cold(run) : run.map(line))))));
}

function drawLayout() {
  const { name, hasMembers, layout, noLayout } = chosenType();
  const title = keyed(`type ${name}`, make("h2.whole-name.scrolls", name));
  if (!hasMembers) return [title, note("No access was to a member of it.")];
  if (!layout) return [title, note(noLayout ?? ["Only the hottest types are laid out here. For this one, run ", command("data", "--type", name)])];
  const fold = chosen("members") && ["; ", link({ members: "" }, "fold the members that were not touched")];
  const about = `${counted(layout.sizeBytes, "byte")}, ${counted(layout.samples, "access", "accesses")}, cache lines of ${layout.lineBytes} bytes`;
  return [title, note(about, fold), memberTable(layout)];
}

function addLayouts() {
  if (!data.accesses) return section("types", "", [], () => [heading("Data"), note(data.noData)]);
  const holder = types.length ? having(pair(), { className: "pair reversed" }) : main;
  section("types", "Data", ["thread", "type", ...choicesOf("types")], drawTypes, holder);
  if (types.length) section("layout", "", ["type", "members"], drawLayout, holder);
}
