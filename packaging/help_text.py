"""Reads what `sightline help --all` prints. A line that it does not understand is an error."""

import re
from dataclasses import dataclass, field

TITLE = re.compile(r"^sightline (\w+): (.+)\n\nusage: sightline \1 \[OPTIONS\] ?(.*)\n", re.M)
FLAG = re.compile(r"  (?:-(\w),|   ) --([\w-]+)(?:\[=(\S+)\]| (\S+))?(?:  +(.+))?")
CONTINUATION = " " * 30


@dataclass
class Flag:
    letter: str
    name: str
    # What the help calls its value; empty for a switch.
    value: str
    # Whether the value may be left out, and so must be joined with "=".
    optional: bool
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def completion(self) -> tuple[str, list[str]]:
        """What kind of thing completes its value, and which words, if it is words."""
        if re.fullmatch(r"[a-z]+(\|[a-z]+)+", self.value):
            return "word", self.value.split("|")
        if self.value == "KEYS":
            keys = re.search(r"\w+(, \w+)+", self.help)
            if not keys:
                raise ValueError(f"the help of --{self.name} does not list its keys")
            return "list", [key for key in keys[0].split(", ") if key.islower()]
        if re.match("FILE|PATH|IMAGE", self.value):
            return "file", []
        return {"DIR": "folder", "FORMAT": "format"}.get(self.value, "none"), []


@dataclass
class Command:
    name: str
    summary: str
    operands: str
    groups: dict[str, list[Flag]] = field(default_factory=dict)
    examples: list[str] = field(default_factory=list)

    @property
    def flags(self) -> list[Flag]:
        return [flag for group in self.groups.values() for flag in group]

    @property
    def completion(self) -> str:
        """What kind of thing completes its operands."""
        if self.operands.startswith("-- "):
            return "program"
        return "file" if "FILE" in self.operands else "none"


def read_flags(lines: list[str]) -> list[Flag]:
    flags: list[Flag] = []
    for line in lines:
        if flags and line.startswith(CONTINUATION):
            flags[-1].help = f"{flags[-1].help} {line.strip()}".strip()
        elif found := FLAG.fullmatch(line):
            letter, name, optional, value, text = found.groups("")
            flags.append(Flag(letter, name, optional or value, bool(optional), text))
        else:
            raise ValueError(f"this line of the help is not a flag: {line}")
    return flags


def read_commands(text: str) -> list[Command]:
    commands = []
    pieces: list[str] = TITLE.split(text)
    for start in range(1, len(pieces), 4):
        name, summary, operands, body = pieces[start:start + 4]
        command = Command(name, summary, operands)
        for paragraph in filter(None, body.strip("\n").split("\n\n")):
            title, *lines = paragraph.splitlines()
            if title == "Examples:":
                command.examples = [line.strip() for line in lines]
            elif title.endswith(":"):
                command.groups[title[:-1]] = read_flags(lines)
            else:
                command.groups.setdefault("Options", []).extend(read_flags([title, *lines]))
        commands.append(command)
    if not commands:
        raise ValueError("the help describes no command")
    return commands
