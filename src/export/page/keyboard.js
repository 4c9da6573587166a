// The keys. The flame graph takes its own while it has the focus.

const byId = (id) => document.getElementById(id);

// In the table that has the focus, or else in that of functions.
function stepTable(by) {
  const focused = document.activeElement.closest(".table");
  (focused?.step ? focused : byId("functions").querySelector(".table")).step(by);
}

function stepThread(by) {
  go({ thread: scopes.at((scopes.indexOf(scope()) + by) % scopes.length).key }, "step thread");
}

// The search first, and then the zoom.
function clear() {
  go(chosen("search") ? { search: "" } : { zoom: "", under: "" });
}

const jumpKey = (key, id, what) => ({ key, what, act: () => jumpTo(id), applies: () => byId(id) });

const KEYS = [
  { key: "j", what: "the next row; also ↓ in a table", act: () => stepTable(1) },
  { key: "k", what: "the row before; also ↑ in a table", act: () => stepTable(-1) },
  { key: "/", what: "search; Enter selects the first match", act: () => byId("search").select() },
  { key: "Escape", what: "clear the search, and then the zoom", act: clear },
  { key: "z", what: "zoom to the selected function's widest frame", act: () => flame.zoomToSelected(), applies: () => flame },
  { key: "t", what: "the next thread", act: () => stepThread(1), applies: () => scopes.length > 1 },
  { key: "T", what: "the thread before", act: () => stepThread(-1), applies: () => scopes.length > 1 },
  { key: "n", what: "fold or unfold template arguments", act: toggleNames },
  jumpKey("g", "flame", "the graph; there the arrows move and Enter zooms"),
  jumpKey("f", "functions", "the functions"),
  jumpKey("c", "callers", "callers and callees; also Enter in a table"),
  jumpKey("a", "source", "annotated source"),
  jumpKey("s", "calls", "the slowest calls"),
  jumpKey("d", "changes", "what changed"),
  { key: "?", what: "these keys", act: showKeys },
];

const keysAtHand = () => KEYS.filter(({ applies }) => !applies || applies());

function showKeys() {
  const rows = keysAtHand().map(({ key, what }) => make("tr", make("td", make("kbd", key)), make("td", what)));
  const dialog = make("dialog", heading("Keys", button("close", "Close", () => dialog.close())), make("table", rows));
  document.body.append(having(dialog, { onclose: () => dialog.remove() }));
  dialog.showModal();
}

function selectFirstMatch() {
  const finds = searchTest();
  const row = scope().rows().find(({ fn }) => finds(fn));
  if (row) go(selecting(row.fn));
  byId("functions").querySelector(".table").focus({ preventScroll: true });
}

function leaveSearch() {
  byId("search").blur();
  go({ search: "" });
}

function actionFor({ key, target }) {
  if (target.id === "search") return { Enter: selectFirstMatch, Escape: leaveSearch }[key];
  if (target.closest("dialog")) return undefined;
  const inTable = { ArrowDown: () => stepTable(1), ArrowUp: () => stepTable(-1), Enter: () => jumpTo("callers") };
  return (target.step && inTable[key]) || keysAtHand().find((entry) => entry.key === key)?.act;
}

function takeKey(event) {
  const action = !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}
