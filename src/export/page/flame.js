// The flame graph. d3-flame-graph is given only the frames that are wide enough to see, and is
// given others at each zoom, so the size of the tree does not matter.
"use strict";

const MIN_FRAME_PIXELS = 1;

// Makes the tree from the flat list of frames. Each command is a frame above its own.
function growTree(frames, functions) {
  const root = { name: "all", total: 0, children: [] };
  const commands = new Map();
  const open = [];
  for (let at = 0; at < frames.length; at += 4) {
    const fn = functions[frames[at]];
    const [depth, total, calls] = [frames[at + 1], frames[at + 2], frames[at + 3]];
    if (!depth && !commands.has(fn.comm)) {
      commands.set(fn.comm, { name: fn.comm ?? "[unknown]", total: 0, children: [], parent: root });
      root.children.push(commands.get(fn.comm));
    }
    const parent = depth ? open[depth - 1] : commands.get(fn.comm);
    open[depth] = { name: fn.name, fn, total, calls, children: [], parent };
    parent.children.push(open[depth]);
    if (!depth) {
      parent.total += total;
      root.total += total;
    }
  }
  root.children.sort((a, b) => b.total - a.total);
  if (root.children.length !== 1) return root;
  return Object.assign(root.children[0], { parent: undefined });
}

function frameClass(frame) {
  if (!frame.fn || frame.fn.kind === "marker") return "marker";
  if (frame.fn.kind === "inlined") return "inlined";
  return /^\[kernel|\.ko(\.|$)/.test(frame.fn.dso) ? "kernel" : /\.so(\.|$)/.test(frame.fn.dso) ? "library" : "program";
}

const FRAME_HUES = { program: 18, library: 190, kernel: 255, inlined: 105 };

function frameColour(frame, matches, searching) {
  const hash = [...frame.name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 7);
  const hue = FRAME_HUES[frameClass(frame)];
  if (matches) return "hsl(320 90% 72%)";
  if (hue === undefined) return "hsl(220 12% 80%)";
  return `hsl(${hue + (hash % 26)} ${searching ? 18 : hue === FRAME_HUES.program ? 92 : 62}% ${68 + (hash % 9)}%)`;
}

class Flame {
  // `describe` is told of the frame under the pointer, or else of the one in focus.
  constructor(holder, root, describe) {
    Object.assign(this, { holder, root, describe, focus: root, term: "" });
    holder.addEventListener("mouseleave", () => describe(this.focus));
  }

  matches(frame) {
    return this.term !== "" && frame.name.toLowerCase().includes(this.term);
  }

  // Returns how much lies under the frames that match.
  search(term) {
    this.term = term.toLowerCase();
    this.draw();
    let total = 0;
    for (const waiting = [this.root]; waiting.length; ) {
      const frame = waiting.pop();
      if (this.matches(frame)) total += frame.total;
      else for (const child of frame.children) waiting.push(child);
    }
    return total;
  }

  zoom(frame) {
    this.focus = frame;
    this.draw();
  }

  visible(least) {
    const copy = (frame) => ({
      name: frame.name,
      value: frame.total,
      frame,
      children: frame.children.filter((child) => child.total >= least).map(copy),
    });
    let top = copy(this.focus);
    for (let frame = this.focus.parent; frame; frame = frame.parent)
      top = { name: frame.name, value: top.value, frame, children: [top], fade: true };
    return top;
  }

  draw() {
    const width = this.holder.clientWidth;
    const chart = d3
      .flamegraph()
      .width(width)
      .cellHeight(20)
      .inverted(true)
      .transitionDuration(0)
      .label((node) => node.data.name)
      .color(({ data }) => frameColour(data.frame, this.matches(data.frame), this.term !== ""))
      .onHover((node) => this.describe(node.data.frame))
      .onClick((node) => this.zoom(node.data.frame));
    const canvas = document.createElement("div");
    this.holder.replaceChildren(canvas);
    d3.select(canvas).datum(this.visible((this.focus.total * MIN_FRAME_PIXELS) / width)).call(chart);
    // The library would let the boxes grow from nothing, at every zoom and every key.
    for (const box of canvas.querySelectorAll("g.frame")) {
      box.querySelector("rect").setAttribute("width", box.getAttribute("width"));
      box.querySelector("div").textContent = box.getAttribute("name");
    }
    this.describe(this.focus);
  }
}
