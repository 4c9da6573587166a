// What the reader has chosen. It lives in the URL and nowhere else, so that Back, a reload and a
// link that is sent all give the same view. It goes by names, which outlast a new export.

let choices = new URLSearchParams(location.hash.slice(1));
let lastGesture;
const watchers = [];

const chosen = (name) => choices.get(name) ?? "";

// Calls `draw` at the start, and whenever one of the choices in `names` has changed.
function watch(names, draw) {
  watchers.push({ names, draw });
}

function refresh() {
  for (const watcher of watchers) {
    const state = JSON.stringify(watcher.names.map(chosen));
    if (state === watcher.state) continue;
    watcher.state = state;
    watcher.draw();
  }
}

// The URL with these choices changed. An empty one goes back to its default.
function urlWith(changed) {
  const next = new URLSearchParams(choices);
  for (const [name, value] of Object.entries(changed)) value ? next.set(name, value) : next.delete(name);
  return `#${next}`;
}

// The section that the reader is in: the one with the focus if that is in sight, or else the first that is.
function placeInSight() {
  const top = document.querySelector("header").offsetHeight;
  const inSight = [...document.querySelectorAll("section[id]")].filter((section) => {
    const box = section.getBoundingClientRect();
    return box.bottom > top + 60 && box.top < innerHeight - 60;
  });
  return scrollY > 0 && (inSight.find((section) => section.contains(document.activeElement)) ?? inSight[0])?.id;
}

// The steps of one `gesture`, such as typing a word, are one step of the history.
function go(changed, gesture) {
  if (urlWith(changed) === urlWith({})) return;
  const url = urlWith({ at: placeInSight(), ...changed });
  history[gesture && gesture === lastGesture ? "replaceState" : "pushState"]("visited", "", url);
  choices = new URLSearchParams(url.slice(1));
  lastGesture = gesture;
  refresh();
}

function link(changed, ...children) {
  const element = having(make("a", children), { href: urlWith(changed) });
  // Other choices may have changed since it was drawn.
  element.onpointerdown = element.onfocus = () => (element.href = urlWith(changed));
  element.onclick = (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (changed.at) jumpTo(changed.at);
    else go(changed);
  };
  return element;
}

function jumpTo(id) {
  const target = document.getElementById(id);
  if (!target) return;
  go({ at: id });
  target.scrollIntoView();
  (target.querySelector(".scrolls") ?? target).focus({ preventScroll: true });
}

const scope = () => scopes.find(({ key }) => key === chosen("thread")) ?? scopes[0];
// It is the hottest until the reader chooses. There is none if nothing ran.
const selected = () => functionsByKey.get(chosen("fn")) ?? scope().rows()[0]?.fn;
const selecting = (fn, srcline) => ({ fn: fn.key, line: srcline });
const SELECTION = ["thread", "fn", "names"];

// The browser itself scrolls back to where it was in a view that it has shown before.
function followUrl() {
  choices = new URLSearchParams(location.hash.slice(1));
  lastGesture = undefined;
  refresh();
  if (!history.state && chosen("at")) document.getElementById(chosen("at"))?.scrollIntoView();
}

function startView() {
  addEventListener("popstate", followUrl);
  followUrl();
}
