// Loads a timeline in the trace processor of Perfetto's own page, and prints the rows of queries.
//
// usage: node perfetto_query.js FOLDER TRACE QUERY...
// FOLDER has the page's engine_bundle.js and trace_processor.wasm. A query has one column, of text.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, trace, ...queries] = process.argv.slice(2);
const APPEND_TRACE_DATA = 1, FINALIZE_TRACE_DATA = 2, QUERY_STREAMING = 3;

function varint(value) {
  return value < 128 ? [value] : [value % 128 + 128, ...varint(Math.floor(value / 128))];
}

function nested(field, bytes) {
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);
}

// The members of a message that have one number and a length.
function members(bytes, wanted) {
  const found = [];
  let at = 0;
  const read = () => bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * read();
  while (at < bytes.length) {
    const tag = read(), value = read();
    if (tag % 8 === 2 && tag >> 3 === wanted) found.push(bytes.subarray(at, at + value));
    if (tag % 8 === 2) at += value;
  }
  return found;
}

function ask(port, method, field, bytes) {
  const replies = [];
  port.postMessage = (data) => replies.push(Buffer.from(data));
  const request = Buffer.concat([Buffer.from([16, method]), field ? nested(field, bytes) : bytes]);
  port.onmessage({ data: new Uint8Array(nested(1, request)) });
  return members(Buffer.concat(replies), 1);
}

function run(port) {
  ask(port, APPEND_TRACE_DATA, 101, fs.readFileSync(trace));
  ask(port, FINALIZE_TRACE_DATA, 0, Buffer.alloc(0));
  for (const query of queries) {
    const replies = ask(port, QUERY_STREAMING, 103, nested(1, Buffer.from(query)));
    for (const result of replies.flatMap((reply) => members(reply, 203))) {
      for (const error of members(result, 2)) throw new Error(error.toString());
      for (const texts of members(result, 3).flatMap((batch) => members(batch, 5)))
        process.stdout.write(texts.toString().replaceAll("\0", "\n"));
    }
  }
}

// The bundle expects to be a web worker. It has no way to say that it is ready, so this one is told.
globalThis.self = globalThis;
globalThis.importScripts = () => {};
globalThis.location = { href: "" };
globalThis.XMLHttpRequest = class {
  open(method, name) { this.response = fs.readFileSync(path.join(folder, name)); }
  send() {}
};
globalThis.whenReady = () => {
  const port = {};
  globalThis.onmessage({ data: port });
  run(port);
};
const bundle = fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8");
vm.runInThisContext(`((process) => { ${bundle.replace(
  "selfWorker.onmessage =", "wasmBridge.whenInitialized.then(whenReady); $&")}\n})()`);
