"""Writes the manual pages from what the built programs say of themselves. Usage: manual.py BIN FOLDER"""

import json
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Entry = tuple[str, str]
Record = dict[str, Any]


def escape(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace('"', "\\(dq")
    return re.sub(r"(?m)^\.", r"\\&.", text.replace("~", "\\(ti").replace("^", "\\(ha"))


def prose(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", escape(text)).replace("\n", "\n.br\n")


def usage(text: str) -> str:
    """Bold, with the placeholders in italics."""
    return "\\fB" + re.sub(r"\b[A-Z][A-Z_]*\b", r"\\fI\g<0>\\fB", escape(text)) + "\\fR"


def reference(name: str) -> str:
    return f"\\fB{escape(name)}\\fR(1)"


def page_name(command: str) -> str:
    return "lead-" + command.replace(" ", "-")


class Page:
    def __init__(self, name: str, summary: str, synopsis: str, version: str) -> None:
        self.name = name
        self.lines = [f'.TH "{escape(name.upper())}" 1 "" "squadbus {version}" "squadbus manual"',
                      ".nr HY 0", ".nh", ".ad l"]
        self.section("NAME", escape(f"{name} - {summary[0].lower()}{summary[1:]}".replace("`", "")))
        self.section("SYNOPSIS", usage(synopsis))

    def section(self, title: str, *lines: str) -> None:
        self.lines += [f'.SH "{title}"', *lines]

    def entries(self, title: str | None, entries: Iterable[Entry]) -> None:
        self.lines += [f'.SS "{escape(title)}"'] if title else []
        for label, text in entries:
            self.lines += [".TP", label, prose(text)]

    def example(self, text: str) -> None:
        self.lines += [".PP", ".EX", escape(text), ".EE"]

    def save(self, folder: Path, *related: str) -> None:
        self.section("SEE ALSO", ", ".join(map(reference, related)))
        (folder / f"{self.name}.1").write_text("\n".join(self.lines) + "\n", encoding="utf-8")


class Manual:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder = programs, folder
        self.version = self.ask("lead", "--version").split()[1]
        self.commands: list[Record] = json.loads(self.ask("lead", "help", "--json"))

    def ask(self, program: str, *words: str) -> str:
        # The leak check of a sanitized build cannot run in every sandbox that builds.
        return subprocess.run([self.programs / program, *words], env={"ASAN_OPTIONS": "detect_leaks=0"},
                              check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    @staticmethod
    def add_options(page: Page, options: list[Record]) -> None:
        page.section("OPTIONS")
        for title in dict.fromkeys(option["group"] for option in options):
            page.entries(title, [(usage(option["label"]), option["help"])
                                 for option in options if option["group"] == title])

    def write_command(self, command: Record) -> None:
        name = command["name"]
        synopsis = " ".join(filter(None, ["lead", name, "[OPTION...]", command["arguments"]]))
        page = Page(page_name(name), command["summary"], synopsis, self.version)
        alias = command["alias"] and f"Also called `lead {command['alias']}`."
        paragraphs = [text for text in (command["summary"] + ".", command["details"], alias) if text]
        page.section("DESCRIPTION", "\n.PP\n".join(map(prose, paragraphs)))
        self.add_options(page, command["options"])
        page.section("EXAMPLES")
        page.example(command["example"])
        page.save(self.folder, "lead", *(page_name(other["name"]) for other in self.commands
                                         if other["topic"] == command["topic"] and other is not command))

    def list_commands(self, page: Page, title: str | None, commands: Iterable[Record]) -> None:
        page.entries(title, [(reference(page_name(each["name"])), each["summary"]) for each in commands])

    def write_family(self, word: str) -> None:
        members = [command for command in self.commands if command["name"].startswith(word + " ")]
        page = Page(page_name(word), f"The commands under lead {word}", f"lead {word} COMMAND", self.version)
        page.section("COMMANDS")
        self.list_commands(page, None, members)
        page.save(self.folder, "lead")

    def write_lead(self) -> None:
        frame = Path(__file__).with_name("lead.1.in").read_text(encoding="utf-8")
        before, after = frame.split("@COMMANDS@\n")
        page = Page("lead", "Run squads of agents and commands", "lead [COMMAND] [OPTION...]", self.version)
        page.lines.append(before.rstrip())
        page.section("COMMANDS")
        for topic in dict.fromkeys(command["topic"] for command in self.commands):
            self.list_commands(page, topic, [each for each in self.commands if each["topic"] == topic])
        self.add_options(page, next(each for each in self.commands if each["name"] == "help")["options"])
        page.lines.append(after.rstrip())
        page.save(self.folder, "worker-shim", "squadbus-broker")

    def read_help(self, *argv: str) -> tuple[str, str, list[Entry], str]:
        """The usage, the description, the two columns and the example of a --help."""
        first, description, table, example = self.ask(*argv, "--help").strip().split("\n\n")
        rows = re.findall(r"(?m)^ +(\S.*?)  +(\S.*)$", table)
        return (first.removeprefix("Usage: "), " ".join(description.split()), rows,
                example.removeprefix("Example: "))

    def write_shim(self) -> None:
        synopsis, description, commands, _ = self.read_help("worker-shim")
        page = Page("worker-shim", description.rstrip("."), synopsis, self.version)
        page.section("DESCRIPTION", prose(description))
        page.section("COMMANDS")
        for name, _ in commands:
            synopsis, description, options, example = self.read_help("worker-shim", name)
            page.lines += [f'.SS "{escape(synopsis)}"', prose(description)]
            page.entries(None, [(usage(label), text) for label, text in options if "--help" not in label])
            page.example(example)
        page.save(self.folder, "lead", "lead-host-invite", "squadbus-broker")

    def write_broker(self) -> None:
        synopsis, description, options, example = self.read_help("squadbus-broker")
        page = Page("squadbus-broker", "Keep the records of squadbus's teams", synopsis, self.version)
        page.section("DESCRIPTION", prose(description))
        page.section("OPTIONS")
        page.entries(None, [(usage(label), text) for label, text in options])
        page.section("EXAMPLES")
        page.example(example)
        page.save(self.folder, "lead", "lead-broker", "worker-shim")

    def write(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in self.folder.glob("*.1"):
            stale.unlink()
        for command in self.commands:
            self.write_command(command)
        for word in {command["name"].split()[0] for command in self.commands if " " in command["name"]}:
            self.write_family(word)
        self.write_shim()
        self.write_broker()
        self.write_lead()


if __name__ == "__main__":
    Manual(Path(sys.argv[1]), Path(sys.argv[2])).write()
