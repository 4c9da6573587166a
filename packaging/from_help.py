"""Makes the man pages, or a shell's completion, from what `sightline help --all` prints.

usage: from_help.py man FOLDER HELP MANUAL VERSION DOC_FOLDER
       from_help.py bash|zsh FILE HELP TEMPLATE
"""

import re
import shlex
import shutil
import sys
from pathlib import Path

from help_text import Command, Flag, read_commands

ROFF_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti", "^": r"\(ha"})
ZSH_OPERANDS = {"program": ["(-)1:program:_sightline_program", "*::argument:_files"],
                "file": ["*:file:_files"]}


def roff(text: str) -> str:
    """A line of text, in which `this` is bold."""
    return r"\&" + re.sub("`(.*?)`", r"\\fB\1\\fR", text.translate(ROFF_ESCAPES))


def roff_item(term: str, text: str) -> list[str]:
    return [".TP", term, roff(text)]


def roff_example(lines: list[str]) -> list[str]:
    return [".EX", *map(roff, lines), ".EE"]


def roff_prose(text: str) -> list[str]:
    """Paragraphs of manual.txt."""
    lines = []
    for paragraph in text.strip("\n").split("\n\n"):
        term, is_item, meaning = " ".join(paragraph.split()).partition(" :: ")
        if paragraph.startswith("    "):
            lines += [".IP", *roff_example([line.strip() for line in paragraph.splitlines()])]
        else:
            lines += roff_item(roff(term), meaning) if is_item else [".PP", roff(term)]
    return lines[1:] if lines[0] == ".PP" else lines


def roff_flag(flag: Flag) -> list[str]:
    term = roff(", ".join(f"`{spelling}`" for spelling in flag.spellings))
    if flag.value:
        value = rf"\fI{roff(flag.value)}\fR"
        term += f"[={value}]" if flag.optional else f" {value}"
    return roff_item(term, flag.help)


def write_page(folder: Path, name: str, summary: str, version: str,
               sections: dict[str, list[str]]) -> None:
    lines = [f'.TH {name.upper()} 1 "" "sightline {version}" "sightline manual"', ".nh", ".ad l",
             ".SH NAME", rf"{name} \- {roff(summary.replace('`', ''))[2:]}"]
    for title, body in sections.items():
        lines += [f".SH {title}", *body]
    (folder / f"{name}.1").write_text("\n".join(lines) + "\n")


def write_man_pages(folder: Path, commands: list[Command], manual: str, version: str,
                    doc_folder: str) -> None:
    pieces = re.split(r"^\[(.+)\]\n", manual.replace("DOCS/", f"{doc_folder}/docs/"), flags=re.M)
    prose = {title: roff_prose(text) for title, text in zip(pieces[1::2], pieces[2::2])}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for command in commands:
        if command.name not in prose:
            sys.exit(f"packaging/manual.txt needs a section [{command.name}]")
        options = []
        for title, flags in command.groups.items():
            options += [f".SS {title}"] * (title != "Options")
            options += [line for flag in flags for line in roff_flag(flag)]
        write_page(folder, f"sightline-{command.name}", command.summary, version, {
            "SYNOPSIS": [roff(f"`sightline {command.name}` [OPTIONS] {command.operands}".strip())],
            "DESCRIPTION": prose.pop(command.name),
            "OPTIONS": options,
            "EXAMPLES": roff_example(command.examples),
            "SEE ALSO": [roff("`sightline`(1), for exit statuses and the environment")],
        })
    prose["COMMANDS"] += [line for command in commands
                          for line in roff_item(roff(f"`sightline-{command.name}`(1)"),
                                                command.summary)]
    write_page(folder, "sightline", "show what an Arm Linux machine executed, from its trace",
               version, prose)


def bash_tables(commands: list[Command]) -> list[str]:
    lines = [f"commands='{' '.join(command.name for command in commands)}'", "case $1 in"]
    for command in commands:
        names = [f"--{flag.name}" for flag in command.flags] + ["--help"]
        optional = [f"--{flag.name}" for flag in command.flags if flag.optional]
        lines += [f"{command.name})", f"\tflags='{' '.join(names)}'",
                  f"\toptional='{' '.join(optional)}' operands={command.completion}", "\tvalues=("]
        for flag in command.flags:
            kind, words = flag.completion
            if flag.value:
                lines += [f"\t\t[{spelling}]='{' '.join([kind, *words])}'"
                          for spelling in flag.spellings]
        lines += ["\t)", "\t;;"]
    return [*lines, "esac"]


def zsh_specs(flag: Flag) -> list[str]:
    kind, words = flag.completion
    action = {"word": f"({' '.join(words)})", "list": f"_sequence compadd - {' '.join(words)}",
              "file": "_files", "folder": "_files -/", "format": "_sightline_formats",
              "none": " "}[kind]
    text = re.sub(r"([][\\])", r"\\\1", flag.help)
    value = f"{':' * flag.optional}:{flag.value}:{action}" if flag.value else ""
    joints = {"-": "+", "--": "=-" if flag.optional else "="}
    return [f"*{spelling}{joints['--' if spelling[1] == '-' else '-'] * bool(value)}[{text}]{value}"
            for spelling in flag.spellings]


def zsh_tables(commands: list[Command]) -> list[str]:
    lines = ["subcommands=(",
             *(f"\t{shlex.quote(f'{command.name}:{command.summary}')}" for command in commands),
             ")", "case $1 in"]
    for command in commands:
        specs = [spec for flag in command.flags for spec in zsh_specs(flag)]
        specs += ["(- *)--help[list the options]"]
        specs += ZSH_OPERANDS.get(command.completion, [])
        lines += [f"{command.name})", "\tspecs=(", *(f"\t\t{shlex.quote(spec)}" for spec in specs),
                  "\t)", "\t;;"]
    return [*lines, "esac"]


def main(kind: str, output: str, help_file: str, source: str, *more: str) -> None:
    commands = read_commands(Path(help_file).read_text())
    text = Path(source).read_text()
    if kind == "man":
        write_man_pages(Path(output), commands, text, *more)
        return
    tables = {"bash": bash_tables, "zsh": zsh_tables}[kind](commands)
    Path(output).write_text(text.replace("@TABLES@", "\n\t".join(tables)))


if __name__ == "__main__":
    main(*sys.argv[1:])
