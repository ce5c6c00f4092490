"""A small blueprint that multiplies into too much is refused before it fills the memory."""

import json

import pytest
from blueprints import blueprint

LONG = "x" * 100_000
ITEMS = ",".join(map(str, range(30_000)))
EACH = {"for_each": "items", "prompt": "Go"}

BLUEPRINTS = {
    "one template": {"tasks": {"t": {"prompt": "{{long}}" * 100_000}}},
    "a template for each item": {"tasks": {"t": {**EACH, "prompt": "{{long}}"}}},
    "plain text for each item": {"tasks": {"t": {**EACH, "prompt": LONG}}},
    "many templates": {"scratchpad": {f"{n}.md": "{{long}}" * 10 for n in range(3000)}},
    "a pool": {"members": {"a": {"count": 9000, "prompt": LONG * 9}}},
    "many fan-outs": {"members": {"a": {"max_count": 2}},
                      "tasks": {f"t{n}": {**EACH, "member": "a"} for n in range(5000)}},
    "last tasks": {"tasks": {"t": EACH, "u": {**EACH, "last": True}}},
}


@pytest.mark.parametrize("name", BLUEPRINTS)
def test_it_is_refused(squad, name):
    base = {"vars": {"long": LONG, "items": ITEMS[:110_000]}, "members": {"a": {"role": "engineer"}},
            "tasks": {"t": {"prompt": "Go"}}}
    path = blueprint(squad, json.dumps({**base, **BLUEPRINTS[name]}))
    refusal = squad.refused("blueprint", "check", path, status=None)
    assert refusal["code"] == "limit", refusal
