"""Makes docs/console.svg from the real console, in tmux, on a team of scripted agents on two hosts.

Usage: /usr/bin/python3 tests/e2e/make_console_picture.py [FILE]
"""

import html
import re
import shutil
import sys
import tempfile
import unicodedata
from pathlib import Path

import acp
from machines import join, listen
from screens import Screen
from squad import ROOT, Squad

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 12
PAPER, INK = "#14171c", "#d5dae2"
COLOURS = {31: "#f0787e", 32: "#8fce7e", 33: "#e8c26e", 36: "#63c5d6", 39: INK}

PLAN = """1. Add a `limits` table, keyed by API key, with a migration that can be undone.
2. Backfill it from the plans in billing/plans.yaml.
3. Keep the old `quota` column until the next release."""
WORK = """I have read api/middleware.py. The limiter belongs after authentication, where the key is known.
- Added TokenBucket to api/limits.py, with its state in Redis.
- A request over the limit now gets 429 and a Retry-After header.
Running pytest tests/api/test_limits.py ... 14 passed.
Next: the burst allowance, as the architect's note asks.
"""


def stage(squad):
    listen(squad)
    for host in ("build-1", "build-2"):
        join(squad, host, "--allow-unsandboxed")
    squad.team("--budget", "20usd", name="rate-limits")

    def member(name, host, *steps, flags=()):
        acp.spawn(squad, name, [["*", *steps]], "--hosts", host, "--sandbox", "none", *flags)

    member("backend", "build-1", ["cost", 1.12], ["say", WORK], ["await_cancel"])
    member("database", "build-1", ["cost", 0.27], ["say", PLAN], flags=["--plan"])
    member("frontend", "build-2", ["cost", 0.64], ["await_cancel"])
    member("tester", "build-2")
    member("researcher", "build-2", ["cost", 0.31], ["complete", "1"])
    member("architect", "build-1", ["cost", 1.84], ["complete", "2"])
    squad.add("Survey how the API is called today", "--owner", "researcher")
    squad.add("Design the limits", "--owner", "architect", "--after", "1")
    squad.add("Limit requests for each API key", "--owner", "backend", "--after", "2")
    squad.add("Store the limits", "--owner", "database", "--after", "2")
    squad.add("Show usage on the account page", "--owner", "frontend", "--after", "2")
    squad.add("Test it under load", "--owner", "tester", "--after", "3,4")
    squad.await_approval()


def styled_runs(capture):
    """Yields row, column, width, text and the look, for each run of what `capture-pane -e` gives."""
    look = plain = {"ink": INK, "bold": False, "faint": False, "inverse": False}
    changes = {0: plain, 1: {"bold": True}, 2: {"faint": True}, 7: {"inverse": True},
               **{code: {"ink": colour} for code, colour in COLOURS.items()}}
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            for code in filter(None, codes.split(";")):
                look = {**look, **changes.get(int(code), {})}
            width = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
            if text:
                yield row, column, width, text, look
            column += width


def svg(screen):
    width = int(screen.fact("pane_width")) * CELL_WIDTH + 2 * MARGIN
    height = int(screen.fact("pane_height")) * CELL_HEIGHT + 2 * MARGIN
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height}" font-size="14" '
             'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
             f'<title>lead console</title><rect width="100%" height="100%" rx="8" fill="{PAPER}"/>']
    for row, column, cells, text, look in styled_runs(screen.text("-eN")):
        x, y, length = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT, cells * CELL_WIDTH
        if look["inverse"]:
            parts.append(f'<rect x="{x:g}" y="{y}" width="{length + 0.5:g}" height="{CELL_HEIGHT}" '
                         f'fill="{look["ink"]}"/>')
        emphasis = ' font-weight="bold"' * look["bold"] + ' opacity=".6"' * look["faint"]
        if text.strip():
            parts.append(f'<text x="{x:g}" y="{y + 14}" textLength="{length:g}" xml:space="preserve" '
                         f'fill="{PAPER if look["inverse"] else look["ink"]}"{emphasis}>'
                         f'{html.escape(text)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main(target=ROOT / "docs" / "console.svg"):
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-picture-")).resolve())
    try:
        stage(squad)
        screen = Screen(squad, 110, 34).lead()
        screen.expect("Waiting for you", "burst allowance", "$4.18", "waits for #3 #4")
        Path(target).write_text(svg(screen))
    finally:
        squad.close()
        shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
