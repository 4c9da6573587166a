// The flame graph. d3-flame-graph is given only the frames that are wide enough to see, and is
// given others at each zoom, so the size of the tree does not matter.

const MIN_FRAME_PIXELS = 1;
const CHARACTER_PIXELS = 7.3;
const FRAME_HUES = { program: 18, library: 190, kernel: 255, inlined: 105 };
const CHANGE_HUES = { grew: 0, shrank: 215 };
const PLAIN_FRAME = "hsl(220 12% 80%)";

function frameClass(fn) {
  if (fn.kind !== "function") return fn.kind;
  return /^\[kernel|\.ko(\.|$)/.test(fn.dso) ? "kernel" : /\.so(\.|$)/.test(fn.dso) ? "library" : "program";
}

function colourByClass(fn) {
  const [hue, hash] = [FRAME_HUES[frameClass(fn)], hashOfFunction(fn)[0]];
  const saturation = chosen("search") ? 18 : hue === FRAME_HUES.program ? 92 : 62;
  return hue === undefined ? PLAIN_FRAME : `hsl(${hue + (hash % 26)} ${saturation}% ${68 + (hash % 9)}%)`;
}

function colourByChange(fn) {
  const change = changes.functions.byFamily.get(fn.family)?.[0].change;
  if (!change) return PLAIN_FRAME;
  const strength = Math.sqrt(Math.abs(change / changes.functions.rows[0].change));
  return `hsl(${CHANGE_HUES[change > 0 ? "grew" : "shrank"]} ${30 + 60 * strength}% ${84 - 18 * strength}%)`;
}

function legend() {
  const classes = new Set(functions.map(frameClass));
  const hues = changes ? Object.entries(CHANGE_HUES) : Object.entries(FRAME_HUES).filter(([kind]) => classes.has(kind));
  return hues.map(([kind, hue]) => {
    const swatch = make("i");
    swatch.style.background = `hsl(${changes ? hue : hue + 13} 75% 70%)`;
    return make("span.key", swatch, changes ? `own cost ${kind}` : kind);
  });
}

const isSelectable = (fn) => fn.kind !== "command" && fn !== FOLDED;

class Flame {
  holder = having(make("div.flame.scrolls"), { tabIndex: 0, ariaLabel: "Flame graph" });
  detail = make("p.detail");
  found = make("span.found");
  notes = make("div");

  constructor() {
    this.holder.onmouseleave = () => this.describe(this.cursor ?? this.focus);
    this.holder.onkeydown = (event) => this.takeKey(event);
  }

  describe({ fn, total, calls }) {
    redraw(
      this.detail,
      make("span", `${count(total)} ${unit}, ${percent(total, whole)}`),
      calls > 0 && fn.kind !== "inlined" && make("span", counted(calls, "call")),
      isSelectable(fn) ? nameLink(fn) : make("span.name", fn.name),
      make("span", baseName(fn.dso)),
    );
  }

  zoom(frame) {
    this.cursor = frame;
    go({ ...zoomingTo(frame), ...(isSelectable(frame.fn) && selecting(frame.fn)) });
  }

  zoomToSelected() {
    const frame = widestFrame(this.root, selected());
    if (frame) this.zoom(frame);
  }

  // The arrows move among the frames that are drawn, and Enter zooms.
  takeKey(event) {
    const from = this.cursor ?? this.focus;
    const row = [...this.boxes.keys()].filter((frame) => this.boxes.get(frame).__data__.depth === this.boxes.get(from).__data__.depth);
    row.sort((a, b) => this.boxes.get(a).__data__.x0 - this.boxes.get(b).__data__.x0);
    const to = {
      Enter: from,
      ArrowUp: from.parent,
      ArrowDown: from.children.find((child) => this.boxes.has(child)),
      ArrowLeft: row[row.indexOf(from) - 1],
      ArrowRight: row[row.indexOf(from) + 1],
    };
    if (!(event.key in to) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.key === "Enter") return this.zoom(from);
    this.cursor = to[event.key] ?? from;
    if (isSelectable(this.cursor.fn)) go(selecting(this.cursor.fn), "step flame");
    this.mark();
    reveal(this.boxes.get(this.cursor));
  }

  visible(width) {
    const node = (frame, value, children) => {
      const characters = Math.floor(((width * value) / this.focus.total - 10) / CHARACTER_PIXELS);
      return { name: shortName(frame.fn, characters), value, frame, children };
    };
    const isWide = (frame) => frame.total * width >= this.focus.total * MIN_FRAME_PIXELS;
    const copy = (frame) => node(frame, frame.total, frame.children.filter(isWide).map(copy));
    let top = copy(this.focus);
    for (let frame = this.focus.parent; frame; frame = frame.parent) top = { ...node(frame, top.value, [top]), fade: true };
    return top;
  }

  // Outlines the frames of the selected function, and puts the cursor on one of them.
  mark() {
    const fn = selected();
    const frames = [...this.boxes.keys()].filter((frame) => frame.fn === fn);
    if (!this.boxes.has(this.cursor) || (isSelectable(this.cursor.fn) && this.cursor.fn !== fn))
      this.cursor = frames.sort((a, b) => b.total - a.total)[0];
    for (const [frame, box] of this.boxes) {
      box.classList.toggle("selected", frame.fn === fn);
      box.classList.toggle("cursor", frame === this.cursor);
    }
    this.describe(this.cursor ?? this.focus);
  }

  drawChart(finds) {
    const width = this.holder.clientWidth;
    const canvas = make("div");
    const chart = d3
      .flamegraph()
      .width(width)
      .cellHeight(20)
      .inverted(true)
      .transitionDuration(0)
      .label((node) => node.data.frame.fn.name)
      .color(({ data: { frame } }) => (finds(frame.fn) ? "hsl(320 90% 72%)" : (changes ? colourByChange : colourByClass)(frame.fn)))
      .onHover((node) => this.describe(node.data.frame))
      .onClick((node) => this.zoom(node.data.frame));
    this.holder.replaceChildren(canvas);
    d3.select(canvas).datum(this.visible(width)).call(chart);
    // The library would let the boxes grow from nothing, at every zoom and every key.
    for (const box of canvas.querySelectorAll("g.frame")) {
      box.querySelector("rect").setAttribute("width", box.getAttribute("width"));
      box.querySelector("div").textContent = box.getAttribute("name");
      this.boxes.set(box.__data__.data.frame, box);
    }
  }

  drawNotes() {
    const folded = totalUnder(this.root, (fn) => fn === FOLDED);
    redraw(
      this.notes,
      folded > 0 &&
        note(
          `${percent(folded, whole)} (${count(folded)} ${unit}) ran in stacks that are too rare to keep, and are drawn as [folded].`,
          scope().stacks.isFolded > 0 && " A frame may lack a part that is in a [folded] beside it or beside one of its callers.",
          " The table of functions counts all of it.",
        ),
      !this.root.total && note("Nothing ran here."),
    );
  }

  draw() {
    const finds = chosen("search") ? searchTest() : () => false;
    this.root = treeOf(scope());
    this.focus = zoomedFrame(this.root);
    this.found.textContent = chosen("search") && `${percent(totalUnder(this.root, (fn) => fn !== ALL && finds(fn)), whole)} match`;
    this.drawNotes();
    this.holder.hidden = !this.root.total;
    this.boxes = new Map();
    if (this.root.total) this.drawChart(finds);
    this.mark();
    reveal(this.boxes.get(this.focus));
  }
}

const flame = data.stacks && new Flame();

function addFlame() {
  const reset = button("reset", "Reset zoom", () => go(zoomingTo(flame.root)));
  section("flame", "Graph", [], () => [heading("Flame graph", legend(), flame.found, reset), flame.detail, flame.holder, flame.notes]);
  watch(["thread", "zoom", "under", "search", "names"], () => flame.draw());
  watch(["fn"], () => flame.mark());
  addEventListener("resize", () => flame.draw());
}
