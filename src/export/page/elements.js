// Making elements, and writing numbers. Text from the recording only ever becomes a text node.
"use strict";

// `kind` is a tag and its classes, as in "td.number". Children that are false or empty are left out.
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const having = Object.assign;
const note = (...children) => make("p.note", children);
const faint = (...children) => make("span.faint", children);

// An element keeps its focus and its scrolling through a redraw if it has the same key after it.
function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

const button = (key, label, action) => keyed(key, having(make("button", label), { onclick: action }));

function redraw(holder, ...children) {
  const focused = holder.contains(document.activeElement) && document.activeElement.dataset.key;
  const boxes = () => [...holder.querySelectorAll(".scrolls")];
  const tops = new Map(boxes().map((box) => [box.dataset.key, box.scrollTop]));
  holder.replaceChildren(...children.flat(Infinity).filter(Boolean));
  for (const box of boxes()) box.scrollTop = tops.get(box.dataset.key) ?? 0;
  if (focused) holder.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

// Scrolls the box that `element` is in, if it has to, and never the page.
function reveal(element) {
  const box = element?.closest(".scrolls");
  if (!box) return;
  const { top, height } = element.getBoundingClientRect();
  const offset = top - box.getBoundingClientRect().top;
  if (offset < 30 || offset + height > box.clientHeight) box.scrollTop += offset - box.clientHeight / 2;
}

const grouping = new Intl.NumberFormat("en-US");
const count = (number) => grouping.format(number);
const signed = (number) => (number > 0 ? "+" : "") + count(number);
const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;
const percent = (part, all) => (all ? `${((100 * part) / all).toFixed(2)}%` : "-");
const baseName = (path) => path?.slice(path.lastIndexOf("/") + 1) ?? "";
const named = (name) => name ?? "[unknown]";
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const largest = (rows, value) => rows.reduce((most, row) => Math.max(most, value(row)), 0);

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function bar(part, all) {
  const filled = make("i");
  filled.style.width = `${all ? Math.min(100, (100 * part) / all) : 0}%`;
  return make("span.track", filled);
}

const meter = (part, all) => make("span.meter", bar(part, all), make("span", percent(part, all)));

const changeOf = (change) => make(change > 0 ? "span.grew" : change < 0 ? "span.shrank" : "span", signed(change));
const capital = (text) => text[0].toUpperCase() + text.slice(1);

// For pasting into a shell.
const quoted = (word) => (/^[\w.,:/@=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const command = (...words) => make("code", ["sightline", ...words].map(quoted).join(" "));
