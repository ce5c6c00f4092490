"""docs/guarantees.md names only tests that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_each_promise_names_tests_that_exist():
    sections = (ROOT / "docs" / "guarantees.md").read_text().split("\n## ")[1:]
    assert sections
    for section in sections:
        names = re.findall(r"`(test_[\w.]+)`", section)
        assert names and names[0].endswith(".py"), section
        for name in names:
            if name.endswith(".py"):
                source = (ROOT / "tests" / "e2e" / name).read_text()
            else:
                assert f"def {name}(" in source
