"""Compares a library's ABI with a baseline, by abidiff.

abidiff's own way to allow a new field also hides every other change to that struct. So the growth
that sightline.h allows is taken out of the new description, and any change that is left is a break.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Callers find these inside other structs, or in plain arrays.
FIXED_STRUCTS = {"sl_point", "sl_sampled_branch", "sl_data_value"}
# What these would say is the default, or is no part of the interface.
NEEDLESS = {"filepath", "line", "column", "access", "visibility", "binding", "mangled-name", "hash"}
# The bits of abidiff's exit status that are not about the ABI.
ABIDIFF_ERRORS = 3


def describe(library: Path, *flags: str | Path) -> Element:
    """As one sorted unit, so that the text does not depend on which file has which function."""
    corpus = ElementTree.fromstring(subprocess.check_output([
        "abidw", "--exported-interfaces-only", "--drop-undefined-syms", "--no-architecture",
        "--no-comp-dir-path", "--no-corpus-path", "--no-elf-needed", "--no-parameter-names",
        "--no-show-locs", "--type-id-style", "hash", *flags, library]))
    units = corpus.findall("abi-instr")
    if not units:
        sys.exit(f"check-abi: {library} has no debug information; build with -Ddebug=true")
    for unit in units:
        corpus.remove(unit)
    whole = ElementTree.SubElement(corpus, "abi-instr", {"address-size": "64", "path": "all"})
    whole.extend(sorted((part for unit in units for part in unit),
                        key=lambda part: (part.tag, part.get("name", ""), part.get("id", ""))))
    for part in whole.iterfind(".//*"):
        part.attrib = {key: value for key, value in part.items() if key not in NEEDLESS}
    return corpus


def describe_constants(headers: Path, folder: Path) -> Element:
    """Flags and macros are in no function's type, so they get a library of their own."""
    paths = sorted(headers.glob("*.h"))
    text = "".join(path.read_text() for path in paths)
    macros = re.findall(r"(?m)^#define (SL_\w+) [-(\d]", text)
    lines = [f'#include "{path.name}"' for path in paths]
    lines += [f"enum {name} {name}_values;" for name in re.findall(r"(?m)^enum (\w+) \{", text)]
    lines += ["enum macros {", *(f"{name}_VALUE = {name}," for name in macros), "} macros;"]
    library = folder / "constants.so"
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "-I", headers, "-o", library, "-xc", "-"],
                   input="\n".join(lines).encode(), check=True)
    return describe(library)


def remove_new_fields(new: Element, old: Element) -> None:
    kept = old.findall("data-member")
    added = new.findall("data-member")[len(kept):]
    if not kept or not added or old.get("name") in FIXED_STRUCTS:
        return
    # An older caller's padding counts in its size, and may hold anything.
    has_size = kept[0][0].get("name") == "size"
    if has_size and int(added[0].attrib["layout-offset-in-bits"]) < int(old.attrib["size-in-bits"]):
        return
    for member in added:
        new.remove(member)
    new.set("size-in-bits", old.attrib["size-in-bits"])


def remove_new_values(new: Element, old: Element) -> None:
    known = {value.get("name") for value in old.iter("enumerator")}
    for value in new.findall("enumerator"):
        if value.get("name") not in known:
            new.remove(value)


def remove_growth(new: Element, old: Element) -> None:
    for tag, remove in (("class-decl", remove_new_fields), ("enum-decl", remove_new_values)):
        old_types = {element.get("name"): element for element in old.iter(tag) if len(element)}
        for element in list(new.iter(tag)):
            if element.get("name") in old_types:
                remove(element, old_types[element.get("name")])


def write(corpus: Element, path: Path) -> Path:
    ElementTree.indent(corpus, space="")
    text = ElementTree.tostring(corpus, encoding="unicode")
    path.write_text(re.sub(r"\n(<var-decl.*)\n(?=</data-member>)", r"\1", text) + "\n")
    return path


def is_compatible(new: Element, baseline: Path, folder: Path) -> bool:
    remove_growth(new, ElementTree.parse(baseline).getroot())
    # A renamed field is "harmless" to a binary, but not to its source.
    done = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless",
                           baseline, write(new, folder / baseline.name)],
                          stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode < 0 or done.returncode & ABIDIFF_ERRORS:
        sys.exit(f"check-abi: abidiff failed on {baseline}")
    if done.returncode:
        print(done.stdout)
    return not done.returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-abi", description=__doc__)
    for name in ("library", "headers", "baseline"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--update", action="store_true", help="rewrite the baseline")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        constants = describe_constants(arguments.headers, Path(folder))
        library = describe(arguments.library, "--drop-private-types", "--headers-dir",
                           arguments.headers)
        corpora = {arguments.baseline / "library.xml": library,
                   arguments.baseline / "constants.xml": constants}
        if arguments.update:
            arguments.baseline.mkdir(exist_ok=True)
            for path, corpus in corpora.items():
                write(corpus, path)
            return 0
        verdicts = [is_compatible(corpus, path, Path(folder)) for path, corpus in corpora.items()]
    if all(verdicts):
        print("check-abi: compatible with the baseline")
        return 0
    print("check-abi: this breaks the ABI; docs/library.md says what may change", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
