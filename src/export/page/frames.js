// The tree of stacks behind the flame graph.

// These two are no function of the recording.
const ALL = { kind: "command", name: "all", folded: "all", suffixLength: 0, key: "" };
const FOLDED = { kind: "marker", name: "[folded]", folded: "[folded]", suffixLength: 0, key: "[folded]" };

const newFrame = (fn, parent) => ({ fn, parent, total: 0, own: 0, calls: 0, children: [] });

function childOf(frame, fn) {
  frame.byFunction ??= new Map();
  if (!frame.byFunction.has(fn)) {
    frame.children.push(newFrame(fn, frame));
    frame.byFunction.set(fn, frame.children.at(-1));
  }
  return frame.byFunction.get(fn);
}

// Goes down from `top`, and into the children of each frame unless `visit` returns false.
function walk(top, visit) {
  for (const waiting = [top]; waiting.length; ) {
    const frame = waiting.pop();
    if (visit(frame) !== false) for (const child of frame.children) waiting.push(child);
  }
}

// What a frame has beyond its own cost and its children's was too small to be written.
function addFolded(frame) {
  const rest = frame.total - frame.own - sum(frame.children, (child) => child.total);
  if (rest > 0) {
    childOf(frame, FOLDED).total += rest;
    childOf(frame, FOLDED).own += rest;
  }
  delete frame.byFunction;
  frame.children.sort((a, b) => b.total - a.total);
}

function growTree(numbers = []) {
  const open = [newFrame(ALL)];
  for (let at = 0; at < numbers.length; at += 5) {
    const [id, depth, total, own, calls] = numbers.slice(at, at + 5);
    const fn = functions[id].kind === "marker" && functions[id].name === FOLDED.name ? FOLDED : functions[id];
    const frame = (open[depth + 1] = childOf(open[depth], fn));
    frame.total += total;
    frame.own += own;
    frame.calls += calls;
    if (!depth) open[0].total += total;
  }
  walk(open[0], addFolded);
  return open[0];
}

const treeOf = (of) => (of.tree ??= growTree(of.stacks.frames));

// How much ran under the frames whose function passes `test`.
function totalUnder(top, test) {
  let total = 0;
  walk(top, (frame) => {
    if (!test(frame.fn)) return true;
    total += frame.total;
    return false;
  });
  return total;
}

function widestFrame(top, fn) {
  let widest;
  walk(top, (frame) => {
    if (frame.total <= widest?.total) return false;
    if (frame.fn === fn) widest = frame;
    return true;
  });
  return widest;
}

const mix = (hash, value, prime) => {
  const product = Math.imul(hash ^ value, prime);
  return (product ^ (product >>> 15)) >>> 0;
};
const mixBoth = ([low, high], [a, b]) => [mix(low, a, 0x9e3779b1), mix(high, b, 0x85ebca6b)];

function hashOfFunction(fn) {
  return (fn.hash ??= [...fn.key].reduce((hash, letter) => mixBoth(hash, [letter.codePointAt(0), letter.codePointAt(0)]), [1, 2]));
}

// A URL names a stack by a hash of its functions, which is the same in every thread and export.
function hashOfStack(frame) {
  if (frame.fn.kind === "command") return [0, 0];
  return (frame.hash ??= mixBoth(hashOfStack(frame.parent), hashOfFunction(frame.fn)));
}

function commandOf(frame) {
  while (frame.parent?.parent) frame = frame.parent;
  return frame.parent && frame.fn.kind === "command" ? frame : undefined;
}

// The command comes apart from the stack, since a thread's tree has no frame for it.
function zoomingTo(frame) {
  const zoom = frame.fn.kind !== "command" && hashOfStack(frame).map((half) => half.toString(36)).join("-");
  return { zoom, under: commandOf(frame)?.fn.name };
}

function zoomedFrame(root) {
  const top = root.children.find(({ fn }) => fn.kind === "command" && fn.name === chosen("under")) ?? root;
  const [low, high] = chosen("zoom").split("-").map((half) => parseInt(half, 36));
  let found;
  if (chosen("zoom"))
    walk(top, (frame) => {
      if (frame.total <= found?.total) return false;
      if (hashOfStack(frame)[0] === low && hashOfStack(frame)[1] === high) found = frame;
      return true;
    });
  return found ?? top;
}
