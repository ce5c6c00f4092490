"""The gate and the setup that a run offers for each kind of project."""

import pytest
from blueprints import plan
from crew import Repository


@pytest.mark.parametrize("files, gates, setup", [
    ({"Makefile": "test:\n\ttrue\n"}, ["make test"], None),
    ({"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": "{}"}, ["npm test"], "npm ci"),
    ({"package.json": '{"scripts": {"test": "echo \\"Error: no test\\" && exit 1"}}'}, [], None),
    ({"Makefile": "test:\n\tnpm test\n", "package.json": '{"scripts": {"test": "jest"}}',
      "package-lock.json": "{}"},
     ["make test"], "npm ci"),
    ({"Makefile": "test := 1\n"}, [], None),
    ({"go.mod": "module x\n"}, ["go test ./..."], None),
])
def test_the_proposal_offers_the_test_command_that_it_detects(squad, files, gates, setup):
    Repository.create(squad, files)
    offered = plan(squad, "feature", "Work")
    assert (offered["gates"], offered["setup"]) == (gates, setup)
    for flags, expected in [([""], ([], None)), (["mine"], (["mine"], setup)),
                            (["mine", "--setup", ""], (["mine"], None))]:
        given = plan(squad, "feature", "Work", "--gate", *flags)
        assert (given["gates"], given["setup"]) == expected
