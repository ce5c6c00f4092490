"""Each file that users write reads the same however an editor saves it, or is refused with the cause."""

import re

import pytest
from blueprints import write

CONFIG = "../user/.config/squadbus"
BLUEPRINT = """\
description: The café
members:
  critic:
    role: reviewer
tasks:
  review:
    member: critic
    prompt: |
      Review the café.
      Be brief.
"""
# Its path, its text, and the command that shows what was read.
FILES = {
    "blueprint": ("b.yaml", BLUEPRINT, "run b.yaml --dry-run"),
    "settings": (f"{CONFIG}/config.yaml", "plan: true\ngate:\n  - make café\n", "run plain.yaml --dry-run"),
    "audit": ("a.yaml", "disk_warning: 70\nhosts:\n  local:\n    checks: {own: echo café}\n",
              "run audit --config a.yaml --dry-run"),
    "keywords": (f"{CONFIG}/keywords.yaml", "types:\n  research:\n    words:\n      - café\n",
                 "launch café --dry-run"),
    "role": (f"{CONFIG}/roles/r.md", "---\nmodel: small\ntools:\n  - Read\n---\nThe café.\nBe brief.\n",
             "role show r"),
    "import": ("t.jsonl", '{"subject": "The café", "priority": 2}\n{"subject": "Review"}\n',
               "task import t.jsonl"),
}
KEY = r'(?m)^ *(description|member|prompt|plan|gate|disk_warning|hosts|types|words|model)(?=:)'
FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "capitals": lambda text: re.sub(KEY, lambda key: key[0].upper(), text).encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    # Within YAML's `|`, they are part of the text.
    "trailing blanks": lambda text: re.sub(r"(?m)^(?!      [RB])(.+)$", "\\1 \t", text).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def save(squad, kind, content):
    write(squad.work / "plain.yaml", BLUEPRINT)
    write((squad.work / FILES[kind][0]).resolve(), content)
    if kind == "import" and not squad.home.exists():
        squad.team()
    return FILES[kind][2].split()


def reading(squad, kind, content):
    read = squad.json(*save(squad, kind, content))
    return [(task["subject"], task["priority"]) for task in read] if kind == "import" else read


@pytest.mark.parametrize("kind", FILES)
def test_it_reads_the_same_in_every_form(squad, kind):
    text = FILES[kind][1] + "vars: {}\n" * (kind == "blueprint")
    expected = reading(squad, kind, text.encode())
    assert "café" in str(expected)
    for name, form in FORMS.items():
        assert reading(squad, kind, form(text)) == expected, name


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le"])
def test_an_encoding_that_would_have_to_be_guessed_is_refused(squad, kind, encoding):
    error = squad.refused(*save(squad, kind, FILES[kind][1].encode(encoding)), status=2)
    assert FILES[kind][0].rpartition("/")[2] in error["message"] and "UTF-8" in error["message"]


@pytest.mark.parametrize("kind", ["blueprint", "settings", "audit", "keywords"])
def test_yaml_that_is_indented_with_tabs_is_refused(squad, kind):
    error = squad.refused(*save(squad, kind, FILES[kind][1].replace("  ", "\t").encode()), status=2)
    assert "indent with spaces" in error["message"]


def test_a_json_key_in_capitals_is_refused(squad):
    error = squad.refused(*save(squad, "import", b'{"Subject": "Build"}'), status=2)
    assert "did you mean 'subject'" in error["message"]


def test_a_blueprint_in_utf_16_is_shown_as_text(squad):
    write(squad.work / "b.yaml", BLUEPRINT.encode("utf-16"))
    assert squad.lead("blueprint", "show", "b.yaml").stdout == BLUEPRINT
