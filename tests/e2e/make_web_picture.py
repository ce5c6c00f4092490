"""Makes docs/web.png from the real web console, in Chromium, on a team of scripted agents.

Usage: /usr/bin/python3 tests/e2e/make_web_picture.py [FILE]
"""

import base64
import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from blueprints import write
from browser import Browser
from crew import WRITER, Repository
from make_console_picture import stage
from squad import ROOT, Squad
from web import Console

# The wide picture and the phone's, side by side.
MONTAGE = """document.body.style.cssText = 'margin:0;padding:12px;display:flex;gap:16px;background:#8b95a3';
return Promise.all([...arguments].map((data) => {
  const image = document.body.appendChild(new Image());
  image.style.borderRadius = '8px';
  image.src = 'data:image/png;base64,' + data;
  return image.decode();
}));"""
LIMITS = """import time

from api.store import redis


def allow(key):
    \"\"\"Whether this API key may make another request now.\"\"\"
    window = int(time.time() // 60)
    count = redis.incr(f"limit:{key}:{window}")
    return count <= 100
"""
MIDDLEWARE = """from api.auth import authenticate


def handle(request):
    key = authenticate(request)
    return route(request)
"""
LIMITED = MIDDLEWARE.replace("    return", "    if not allow(key):\n        return Response(429)\n    return")


def finish_a_run(squad):
    blueprint = write(squad.user_home / "solo.yaml", WRITER.replace("ann", "backend"))
    script = 'printf %s "$0" >api/limits.py; printf %s "$1" >api/middleware.py'
    squad.lead("run", blueprint, "--team", "limit-requests", "--yes",
               "--gate", "python3 -m compileall -q api", "--", "sh", "-c", script, LIMITS, LIMITED)
    squad.lead("comment", "api/limits.py:9", "These keys never expire. Give each a time to live.",
               "--team", "limit-requests")


def main(target=ROOT / "docs" / "web.png"):
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-picture-")).resolve())
    try:
        Repository.create(squad, {"api/middleware.py": MIDDLEWARE, ".gitignore": "__pycache__/\n"})
        stage(squad)
        finish_a_run(squad)
        console = Console(squad)
        with contextlib.closing(Browser()) as browser:
            browser.look(390, 740, "dark")
            browser.open(console.url, "Needs you", "Backfill", without=["`limits`"])
            phone = browser.driver.get_screenshot_as_base64()
            browser.look(900, 740)
            browser.open(f"{console.origin}/teams/limit-requests/changes", "never expire", "Merge…")
            # The folder is a temporary one.
            browser.script("document.querySelector('span.wide').hidden = true")
            wide = browser.driver.get_screenshot_as_base64()
            browser.open("about:blank")
            browser.look(900 + 390 + 40, 740 + 24)
            browser.script(MONTAGE, wide, phone)
            Path(target).write_bytes(base64.b64decode(browser.driver.get_screenshot_as_base64()))
    finally:
        squad.close()
        shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
