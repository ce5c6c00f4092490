"""Checks who includes whom, directly or through other headers. Usage: includes.py ROOT"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname

# What each top folder may include besides itself. The tests may include anything.
USES: dict[str, set[str]] = {
    "base": set(),
    "schemas": {"base"},
    "broker": {"base", "schemas"},
    "client": {"base", "schemas"},
    "git": {"base"},
    "worker-shim": {"base", "schemas", "client", "git"},
    "lead": {"base", "schemas", "client", "git"},
}
# The layers inside a folder, from the top down. A layer may include only itself and the layers after it.
# Subfolders that share one entry, as in "a b", are one layer.
LAYERS: dict[str, list[str]] = {
    "lead": ["cli", "web", "mcp", "panes", "console", "render", "ops", "plans", "compose", "forge",
             "core"],
    "worker-shim": ["host", "worker", "steps", "agents", "code", "sandbox", "exec", "proxy"],
    "broker": ["backup", "server", "rules", "database", "store"],
    "broker/rules": ["backlog", "code", "sessions", "audit", "workers", "teams", "access",
                     "tasks members mail", "core"],
}
# The only folders that may include each other, directly or through others. Any other cycle is a fault.
CYCLES: list[set[str]] = [
    {"broker/rules/mail", "broker/rules/members", "broker/rules/tasks"},
    # The codecs read the descriptors, and some helpers of the records use a codec.
    {"schemas", "schemas/codec"},
]
# The only functions by which the three subjects of that first cycle may call each other.
SUBJECT_CALLS = {
    "tasks": "claim_lose claim_revoke idle_locks_note_change locks_release_all task_end task_requeue",
    "members": "budget_withdraw candidates_begin candidates_next only_host_name_for host_suits hosts_check "
               "hosts_for member_changed member_has_role member_update_roster task_is_visible",
    "mail": "approval_open approval_set_state approval_withdraw approval_withdraw_for correction_is_unread "
            "mail_bounce_all mail_should_start_member mail_mark_read mail_notify_lead mail_post",
}
OUTSIDE_WORLD = (r"broker/(server|database)/|"
                 r"base/(children|files|log|paths|process_tree|program|signals|zsocket)\.h|"
                 r"(c?zmq|time|unistd|signal|spawn|fcntl|poll|pthread|glib-unix)\.h|sys/(?!types\.h)")
# The files that a rule is for, the headers that they may not see, and why.
BARRED = [
    (r"(?!broker/store/)", r"lmdb\.h", "only broker/store sees LMDB"),
    (r"(?!broker/(server/|main))", r"czmq\.h", "only the broker's server uses CZMQ, which is slow to load"),
    (r"broker/store/", r"broker/(rules|server)/", "the store knows neither the rules nor the server"),
    (r"broker/rules/", OUTSIDE_WORLD, "the rules touch no socket, clock, file or process"),
]
# These come in headers that the rules need for other things: glib.h and base/clock.h.
IMPURE_CALL = re.compile(r"\b(clock_(wall|monotonic|boot)|g_get_\w+_time|g_date_time_new_now\w*|g_random_\w+|"
                         r"g_spawn_\w+|g_usleep|g_(timeout|idle)_add\w*|keypair_generate)\s*\(")
DECLARED = re.compile(r"^\w[^\n(]*[ *](\w+)\(", re.MULTILINE)
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)


def layer_of(path: str, parent: str) -> int | None:
    """The place in LAYERS[parent] of the layer that holds the file, if any does."""
    return next((place for place, layer in enumerate(LAYERS[parent])
                 for folder in layer.split() if path.startswith(f"{parent}/{folder}/")), None)


class Tree:
    def __init__(self, root: Path) -> None:
        folders = [path for path in root.iterdir() if not re.match(r"\.|build|tests$", path.name)]
        self.texts = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
                      for folder in folders for path in folder.rglob("*.[ch]")}
        self.includes = {name: INCLUDE.findall(text) for name, text in self.texts.items()}

    def routes(self, name: str) -> dict[str, list[str]]:
        """Every header that the file sees, and the chain of includes that leads to it."""
        found = {name: [name]}
        queue = [name]
        for current in queue:
            for _, header in self.includes.get(current, []):
                if header not in found:
                    found[header] = [*found[current], header]
                    queue.append(header)
        return found

    def layer_faults(self, name: str) -> Iterator[str]:
        for parent, layers in LAYERS.items():
            own = layer_of(name, parent)
            if own is None:
                if dirname(name).startswith(f"{parent}/"):
                    yield f"{name}: its folder is in no layer of {parent}/; add it in .ci/includes.py"
                continue
            for _, header in self.includes[name]:
                if (other := layer_of(header, parent)) is not None and other < own:
                    yield f"{name} -> {header}: {layers[own]} is below {layers[other]} and may not use it"

    def subject_faults(self, name: str) -> Iterator[str]:
        subjects = {f"broker/rules/{subject}": calls.split() for subject, calls in SUBJECT_CALLS.items()}
        for _, header in self.includes[name]:
            if dirname(name) in subjects and dirname(header) in subjects.keys() - {dirname(name)}:
                for call in DECLARED.findall(self.texts.get(header, "")):
                    if call not in subjects[dirname(header)] and re.search(rf"\b{call}\(", self.texts[name]):
                        yield f"{name}: calls {call}, which is not among the calls between subjects"

    def cycles(self) -> Iterator[str]:
        """Names each set of folders that include each other, with one include for each step between them."""
        steps = {(dirname(name), dirname(header)): f"{name} -> {header}"
                 for name, includes in sorted(self.includes.items()) for _, header in includes
                 if header in self.texts and dirname(header) != dirname(name)}
        reached = {folder: {to for start, to in steps if start == folder} for folder, _ in steps}
        for middle, beyond in reached.items():
            for found in reached.values():
                if middle in found:
                    found |= beyond
        groups = {frozenset(to for to in found if folder in reached.get(to, ()))
                  for folder, found in reached.items()}
        for group in sorted(filter(None, groups), key=sorted):
            if not any(group <= allowed for allowed in CYCLES):
                shown = "".join(f"\n  {example}" for step, example in steps.items() if set(step) <= group)
                yield f"these folders include each other: {', '.join(sorted(group))}{shown}"

    def faults(self, name: str) -> Iterator[str]:
        folder = name.split("/")[0]
        if folder not in USES:
            yield f"{name}: no include rule covers {folder}/; add one to .ci/includes.py"
            return
        for bracket, header in self.includes[name]:
            other = header.split("/")[0]
            if ".." in header or (bracket == '"' and other not in USES):
                yield f"{name} -> {header}: name a header by its path from the project's root"
            elif other in USES and other != folder and other not in USES[folder]:
                yield f"{name} -> {header}: {folder}/ may not use {other}/"
        yield from self.layer_faults(name)
        yield from self.subject_faults(name)
        for header, route in self.routes(name).items():
            for files, headers, reason in BARRED:
                if re.match(files, name) and re.match(headers, header):
                    yield f"{' -> '.join(route)}: {reason}"
        if name.startswith("broker/rules/"):
            for call in IMPURE_CALL.finditer(self.texts[name]):
                yield f"{name}: calls {call[1]}, but time and random bytes reach the rules in a command"


def main() -> None:
    tree = Tree(Path(sys.argv[1]))
    if not tree.texts:
        sys.exit(f"no C files under {sys.argv[1]}")
    if faults := [fault for name in sorted(tree.texts) for fault in tree.faults(name)] + list(tree.cycles()):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
