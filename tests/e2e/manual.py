"""Reads the manual's pages: their blocks, commands, links and headings."""

import re
import shlex

from squad import ROOT

PROGRAMS = ("lead", "worker-shim", "squadbus-broker")
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SPAN = re.compile(r"`([^`]+)`")


def calls(line):
    """Each use of one of our programs in this shell text, as its words up to `--`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found, words = [], None
    for word in lexer:
        if word == "--" or (word and not word.strip("();<>|&")):
            words = None
        elif words is not None:
            words.append(word)
        elif word in PROGRAMS:
            found.append(words := [word])
    return found


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.name
        text = path.read_text(encoding="utf-8")
        self.blocks = FENCE.findall(text)
        self.prose = FENCE.sub("", text)

    def lines(self):
        """Those of its shell blocks that use our programs or show their result, without comments."""
        script = "".join(text for language, text in self.blocks if language == "sh")
        joined = re.sub(r" *\\\n *", " ", script)
        lines = [re.sub(r"\s+# .*", "", line).strip() for line in joined.splitlines()]
        return [line for line in lines if line.startswith("git diff") or calls(line)]

    def files(self):
        return [text for language, text in self.blocks if language in ("yaml", "json", "markdown")]

    def spans(self):
        """The commands in its sentences and tables."""
        spans = [" ".join(span.replace("\\|", "/").split()) for span in SPAN.findall(self.prose)]
        return [span for span in spans if " " in span and span.split()[0] in PROGRAMS]

    def links(self):
        """Those within the project."""
        return [link for link in re.findall(r"\]\(([^)\s]+)\)", self.prose) if "://" not in link]

    def anchors(self):
        headings = re.findall(r"(?m)^#+ (.*)", self.prose)
        return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


PAGES = {path.name: Page(path) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
