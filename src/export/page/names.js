// Showing a function's name in one line. Where it does not fit, the method stays and its scopes go.

// For a name within other text.
const INLINE_CHARACTERS = 48;

const showsFullNames = () => (chosen("names") ? chosen("names") === "full" : data.fullNames > 0);
const toggleNames = () => go({ names: showsFullNames() ? data.fullNames && "folded" : !data.fullNames && "full" });
const shownName = (fn) => (showsFullNames() ? fn.name : fn.folded);

// As ["ns::Box<a::b>::", "get"], or for Go ["net/http.(*conn).", "serve"].
function splitName(fn) {
  const name = shownName(fn);
  let start = 0;
  let depth = 0;
  for (const { 0: token, index } of name.slice(0, name.length - fn.suffixLength).matchAll(/::|->|\boperator\b|[.<>(){}[\]]/g)) {
    if (token === "operator" && !depth) break;
    if ("<({[".includes(token)) depth++;
    else if (">)}]".includes(token)) depth--;
    else if (!depth && (token === "::" || token === ".")) start = index + token.length;
  }
  return [name.slice(0, start), name.slice(start)];
}

function shortName(fn, characters) {
  const [qualifier, method] = splitName(fn);
  if (qualifier.length + method.length <= characters) return qualifier + method;
  const room = characters - method.length - 1;
  return room > 2 ? `…${qualifier.slice(-room)}${method}` : method;
}

// A link that selects the function, and perhaps one of its lines.
function nameLink(fn, srcline) {
  const [qualifier, method] = splitName(fn);
  const element = link(
    selecting(fn, srcline),
    qualifier && make("span.qualifier", make("bdi", qualifier)),
    make("span.method", method, fn.kind === "inlined" && faint(" inlined")),
  );
  return having(element, { className: "name", title: [fn.name, fn.dso].filter(Boolean).join("\n") });
}

// The test of whether the search finds a function. It looks in the whole name, folded or not.
function searchTest() {
  const term = chosen("search").toLowerCase();
  return (fn) => (fn.searched ??= `${fn.name}\n${fn.folded}`.toLowerCase()).includes(term);
}
