"""Measures the web console in Chromium with 200 members and 100,000 tasks, and with a diff of 20,000 lines.

Usage: /usr/bin/python3 tests/bench/web_latency.py
The page takes each time itself, in the first frame that it paints after the expected text is there.
"""

import contextlib
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from browser import Browser  # noqa: E402
from console_latency import BLUEPRINT, TASKS, cpu_milliseconds  # noqa: E402
from crew import Repository, run_writer  # noqa: E402
from squad import Squad  # noqa: E402
from web import Console  # noqa: E402

ROUNDS, IDLE_SECONDS = 9, 20
FILES, FILE_LINES = 10, 2000
# `painted` resolves to the wall-clock time, and `longest` is the longest time for which the page was blocked.
PROBES = """window.longest = 0;
new PerformanceObserver((list) => list.getEntries().forEach((task) => {
  longest = Math.max(longest, task.duration);
})).observe({type: 'longtask'});
window.painted = (isThere) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!isThere()) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
  });
  observer.observe(document, {subtree: true, childList: true, characterData: true});
});
window.first = painted(() => document.querySelector('main :is(.list a, .items, .line)'));
window.whole = painted(() => document.querySelector('.line') && !document.querySelector('.undrawn'));"""
FRAME_AFTER = """const start = performance.now(); %s;
return new Promise((resolve) => requestAnimationFrame(() => setTimeout(() =>
  resolve(performance.now() - start))));"""


def show(what, times):
    print(f"{what}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def load(browser, url, probe="first"):
    browser.open("about:blank")
    browser.open(url)
    return browser.script(f"return {probe}.then((time) => time - performance.timeOrigin)")


def change(browser, squad, subject):
    """From the start of the command that renames a task."""
    browser.script("window.shown = painted(() => document.body.textContent.includes(arguments[0]))", subject)
    start = time.time() * 1000
    squad.lead("task", "update", "40", "--subject", subject)
    elapsed = browser.script("return shown") - start
    time.sleep(0.3)
    return elapsed


def measure_idle(browser, console):
    def page_milliseconds():
        metrics = browser.command("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    browser.command("Performance.enable", timeDomain="threadTicks")
    time.sleep(2)
    page, server = page_milliseconds(), cpu_milliseconds(console.process.pid)
    time.sleep(IDLE_SECONDS)
    print(f"idle, CPU in {IDLE_SECONDS} s: the page {page_milliseconds() - page:.1f} ms, "
          f"the server {cpu_milliseconds(console.process.pid) - server:.1f} ms")


def measure_team(squad, browser, console):
    (squad.work / "big.yaml").write_text(BLUEPRINT)
    squad.lead("run", "big.yaml", "--detach", "--team", "big")
    gate = {"key": "gate", "subject": "Gate", "command": "true", "owner": "first"}
    jobs = ({"subject": f"Job {number}", "command": "true", "after": ["gate"]}
            for number in range(3, TASKS + 1))
    squad.lead("task", "import", "-", input="\n".join(map(json.dumps, [gate, *jobs])))
    for path in ("/", "/teams/big", "/teams/big/tasks"):
        show(f"first screen of {path}", [load(browser, console.origin + path) for _ in range(ROUNDS)])
    show("a change", [change(browser, squad, f"Renamed {number}.") for number in range(ROUNDS)])
    load(browser, f"{console.origin}/teams/big")
    measure_idle(browser, console)


def measure_diff(squad, browser, console):
    write_file = f"seq -f 'total = compute(total, %g) + 1' {FILE_LINES} >$number.py"
    run_writer(squad, f"for number in $(seq {FILES}); do {write_file}; done")
    url = f"{console.origin}/teams/t/changes"
    show("diff, first lines", [load(browser, url) for _ in range(3)])
    show("diff, all lines", [load(browser, url, "whole") for _ in range(3)])
    assert browser.script("return document.querySelectorAll('.line').length") == FILES * FILE_LINES
    print(f"diff, longest block while it loads: {browser.script('return longest'):.0f} ms (0 is under 50)")
    jump = FRAME_AFTER % "scrollTo(0, document.body.scrollHeight * arguments[0])"
    show("diff, a jump", [browser.script(jump, (number * 0.37) % 1) for number in range(1, ROUNDS + 1)])
    browser.script("document.querySelectorAll('.line button')[arguments[0]].click()", FILES * FILE_LINES // 2)
    key = FRAME_AFTER % "document.execCommand('insertText', false, 'x')"
    show("diff, a key in a comment", [browser.script(key) for _ in range(ROUNDS)])
    assert browser.field("Comment").get_attribute("value") == "x" * ROUNDS


def main():
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-bench-")).resolve())
    try:
        Repository.create(squad)
        console = Console(squad)
        with contextlib.closing(Browser()) as browser:
            browser.command("Page.addScriptToEvaluateOnNewDocument", source=PROBES)
            browser.open(console.url)
            measure_diff(squad, browser, console)
            measure_team(squad, browser, console)
    finally:
        squad.close()
        shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main()
