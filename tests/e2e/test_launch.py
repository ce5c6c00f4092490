"""How `lead launch` chooses, sizes and briefs a team."""

import shutil

import pytest
from blueprints import by, write
from crew import Crew, Repository, writes
from squad import ROOT

APP = {"app/auth.py": "", "app/mail.py": "", "app/cart.py": "", "web/Login.tsx": "", "web/Cart.tsx": "",
       "tests/test_auth.py": "", "db/schema.sql": "", "api/openapi.yaml": "", "config.toml": ""}
FEATURE = ["architect", "backend", "frontend", "tester", "reviewer"]
PIPELINE = ["researcher", "coder", "reviewer", "verifier"]


def dry(squad, *words, **options):
    return squad.json(*words, "--dry-run", "--agent", "claude", **options)


def agents(shown):
    return [member["name"] for member in shown["members"] if member["agent"] != "shell"]


def planners(shown):
    return [member["name"] for member in shown["members"] if member["plan"]]


def reasons(shown):
    return "\n".join(shown["reasons"])


def milestone(squad, title):
    write(squad.work / ".claude/dev/active/job/job-tasks.md",
          f"## Milestone 1: {title}\n- Status: ACTIVE\n\n### Sub-step 1.1: Begin\n- Status: PENDING\n")


def test_the_goals_words_choose_the_blueprint(squad):
    Repository.create(squad)
    for goal, kind, name, matched in [
        ("Investigate the slow start", "research", "research", "'Investigate'"),
        ("Fixing the login", "implementation", "implement", "'Fixing'"),
        ("REVIEW the diff", "review", "review", "'REVIEW'"),
        ("Compare the caches and build one", "hybrid", "hybrid", "'Compare' (research) and 'build'"),
        ("Check and fix the login", "implementation", "implement", "'fix' (implementation)"),
        ("Review the login, then fix it", "implementation", "implement", "'Review' (review) and 'fix'"),
        ("Uploads hang", "debug", "debug", "'hang' (debug)"),
        ("Review src/build.c and deploy/", "review", "review", "the goal has 'Review' (review)."),
        ("Review, assess and compare them", "review", "review", "'Review' (review)"),
    ]:
        shown = dry(squad, "launch", goal)
        assert (shown["type"], shown["blueprint"]) == (kind, name), goal
        assert matched in reasons(shown)
    assert not squad.home.exists()


def test_an_unclear_goal_gets_a_team_that_writes_and_is_called_a_guess(squad):
    Repository.create(squad)
    for goal in ["Address the prefix of the checkout", "Dunkles Design für die Startseite"]:
        shown = dry(squad, "launch", goal)
        assert shown["blueprint"] == "implement" and "a guess" in reasons(shown)
    assert "a guess" not in reasons(dry(squad, "launch", "Add rate limiting"))
    assert "needs a goal" in squad.refused("launch", " ", status=2)["message"]
    shown = dry(squad, "launch", "Fix it", "--type", "research")
    assert shown["blueprint"] == "research" and "--type says so" in reasons(shown)


def test_review_words_with_hosts_choose_the_audit(squad):
    assert squad.json("launch", "Check the servers", "--hosts", "local", "--dry-run")["blueprint"] == "audit"
    assert dry(squad, "launch", "Explore the logs", "--hosts", "local")["blueprint"] == "research"


def test_an_active_milestones_title_counts_but_never_makes_a_review_write(squad):
    Repository.create(squad)
    milestone(squad, "Migrate the store")
    shown = dry(squad, "launch", "Carry on")
    assert shown["type"] == "implementation" and "milestone has 'Migrate'" in reasons(shown)
    assert dry(squad, "launch", "Explore the options")["type"] == "hybrid"
    assert dry(squad, "launch", "Review the diff")["type"] == "review"
    assert any("Begin" in task["subject"] for task in dry(squad, "launch", "--aa-ma")["tasks"])


def test_the_files_decide_the_size(squad):
    Repository.create(squad, APP)
    for paths, feature, launched, reason in [
        ("app/auth.py", FEATURE, PIPELINE, "one agent is faster"),
        ("app/{auth,mail}.py,tests", ["engineer", "tester"], ["engineer", "tester"], "3 files, on one side"),
        ("web", ["engineer", "tester"], ["engineer", "tester"], "2 files, on one side"),
        ("app/auth.py,web/Login.tsx", FEATURE, PIPELINE, "both sides"),
        ("app,db,api,tests", FEATURE, None, "--paths names 6 files"),
        ("app/auth.py,billing/", FEATURE, None, "not known how many"),
        ("", FEATURE, None, "no files are named"),
    ]:
        shown = dry(squad, "run", "feature", "Fix app/cart.py", "--paths", paths)
        assert (agents(shown), shown["blueprint"]) == (feature, "feature") and reason in reasons(shown), paths
        shown = dry(squad, "launch", "Fix app/cart.py", "--paths", paths)
        assert agents(shown) == launched if launched else shown["blueprint"] == "implement"
    for change in ("reviewer.model=opus", "reviewer.sandbox.env=TOKEN"):
        assert agents(dry(squad, "run", "feature", "X", "--paths", "web", "--member", change)) == FEATURE
    assert "outside" in squad.refused("launch", "Fix it", "--paths", "../else", status=2)["message"]


def test_a_hybrid_is_sized_after_its_research(squad):
    Repository.create(squad, APP)
    research = ["researcher-1", "researcher-2", "researcher-3", "synthesizer"]
    small = dry(squad, "launch", "Investigate and fix app/auth.py and app/mail.py")
    assert (small["type"], small["blueprint"]) == ("hybrid", "hybrid")
    assert agents(small) == [*research, "engineer", "tester"]
    tasks = by("key", small["tasks"])
    assert tasks["build"]["after"] == [tasks["synthesize"]["id"]]
    assert "one agent is faster" in reasons(dry(squad, "launch", "Investigate and fix app/auth.py"))
    assert "architect" in agents(dry(squad, "launch", "Investigate and fix app/auth.py and web/Cart.tsx"))


def test_a_named_blueprint_has_its_own_type(squad):
    Repository.create(squad)
    write(squad.work / "own.yaml", "stages: [research, review]\n")
    for name, kind in {"feature": "implementation", "jarvis": "research", "audit": "review",
                       "hybrid": "hybrid", "own.yaml": "review"}.items():
        assert dry(squad, "run", name, "It", env={"SQUADBUS_TYPE": "hybrid"})["type"] == kind
    assert all(dry(squad, "run", entry["name"], "It")["type"] for entry in squad.json("blueprint", "list"))


def test_files_are_found_in_the_goal_as_people_write_them(squad):
    Repository.create(squad, {**APP, "docs/my notes.md": "", "Makefile": ""})
    for goal, scope in [
        ("Fix auth.py:12, and (app/mail.py).", ["app/auth.py", "app/mail.py"]),
        ("Fix `docs/my notes.md` and the Makefile", ["Makefile", "docs/my notes.md"]),
        ("Create app/limits.py for web/", ["app/limits.py", "web"]),
        ("Fix how **app/auth.py** calls res.json() and `db.sql(query)`", ["app/auth.py"]),
        ("Fix “auth.py” à " + "la " * 5000 + "mail.py’s", ["app/auth.py", "app/mail.py"]),
        ("Fix it for Node.js 2.0, e.g. and/or /api/users at https://example.com/a.js", []),
    ]:
        assert sorted(dry(squad, "launch", goal)["scope"]) == scope
    inside = dry(squad, "launch", "Fix it", "--paths", "auth.py,../web", cwd=squad.work / "app")
    assert inside["scope"] == ["app/auth.py", "web"]


def test_files_are_found_without_git(squad):
    for name in APP:
        write(squad.work / name, "")
    assert dry(squad, "launch", "Explore auth.py and web/")["scope"] == ["web", "app/auth.py"]


def test_a_member_plans_first_if_its_files_are_a_contract_a_schema_or_configuration(squad):
    Repository.create(squad, APP)
    for paths, expected, reason in [
        ("db/schema.sql", ["backend"], "db/schema.sql is a database schema"),
        ("db/migrations/002_new.py", ["backend"], "a database schema"),
        ("api/openapi.yaml", ["backend"], "an API contract"),
        ("config.toml,app/auth.py", ["engineer"], "config.toml is configuration"),
        ("frontend/vite.config.ts", ["frontend"], "configuration"),
        ("app/new.py", [], "no plan approval"),
        ("tests/test_auth.py,tests/config.yaml", [], "no plan approval"),
    ]:
        shown = dry(squad, "run", "feature", "X", "--paths", paths)
        assert planners(shown) == expected and reason in reasons(shown), paths
    assert planners(dry(squad, "launch", "Review db/schema.sql", "--plan")) == []
    assert planners(dry(squad, "launch", "Fix db/schema.sql")) == ["coder"]
    forced = dry(squad, "launch", "Fix app/auth.py", "--plan")
    assert planners(forced) == ["coder", "verifier"] and "--plan says so" in reasons(forced)


IMPORTS = {
    "src/py/core/money.py": {"src/py/a.py": "\ufefffrom core.money import Cent\r\n",
                             "src/py/core/b.py": "from . import (\n    tax,\n    money as m,\n)\n",
                             "src/py/core/c/d.py": "import os, core.money\nfrom ..money import *\n",
                             "other/e.py": "import money\n", "other/money.py": ""},
    "js/lib/money/index.ts": {"js/a.tsx": "import {\n a\n} from './lib/money'",
                              "js/lib/b.js": 'const m = require("./money/index.js")',
                              "js/c.vue": "import('@/lib/money')", "js/d.ts": "import './money'"},
    "c/include/money.h": {"c/a.c": '#include "money.h"', "c/b.cpp": "# include <include/money.h>",
                          "c/x/c.h": '#include "../include/money.h"',
                          "c/include/money.c": '#include "money.h"'},
    "go/money/cent.go": {"a.go": 'import "example.com/m/go/money"',
                         "go/d.go": 'import "example.com/m/go/tax"',
                         "go/b.go": 'import (\r\n\t"fmt"\r\n\tm "example.com/m/go/money"\r\n)',
                         "go/c/c.go": 'import (\n\t"example.com/m/go/money" // cents\n)'},
    "rs/src/money.rs": {"rs/src/a.rs": "use crate::money::Cent;", "rs/src/b.rs": "use crate::{tax, money};",
                        "rs/src/c/mod.rs": "pub use super::money::{Cent, Euro};"},
    "java/com/x/Money.java": {"java/A.java": "import com.x.Money;", "java/B.kt": "import com.x.Money",
                              "java/C.java": "import static com.x.Money.cent;",
                              "java/D.java": "import com.x.Tax;"},
    "cs/Money/Cent.cs": {f"cs/{name}.cs": "\ufeffusing Shop.Money;" for name in "ABC"},
    "lib/shop/money.rb": {"a.rb": "require 'shop/money'", "lib/shop/b.rb": 'require_relative "money"',
                          "bin/c.rb": "require_relative '../lib/shop/money.rb'"},
    "app/Shop/Money.php": {"a.php": "use App\\Shop\\Money;", "b.php": "use App\\Shop\\{Tax, Money};",
                           "app/c.php": "require_once __DIR__ . '/Shop/Money.php';"},
}


def test_a_module_that_three_files_import_needs_a_plan_in_each_language(squad):
    files = {name: text for module, users in IMPORTS.items() for name, text in {module: "", **users}.items()}
    Repository.create(squad, files)
    for module, users in IMPORTS.items():
        shown = dry(squad, "launch", "Fix it", "--paths", module)
        assert f"coder needs an approved plan: 3 files import {module}." in shown["reasons"]
        (squad.work / next(iter(users))).unlink()
        assert planners(dry(squad, "launch", "Fix it", "--paths", module)) == [], module


def test_a_plans_members_plan_first_by_their_own_files(squad):
    Repository.create(squad)
    shutil.copy(ROOT / "tests/e2e/samples/master-plan.md", squad.work)
    shown = dry(squad, "launch", "--plan-file", "master-plan.md")
    assert shown["type"] == "implementation"
    assert planners(shown) == ["sp10"] and "db/audit.sql is a database schema" in reasons(shown)


def test_the_users_own_patterns_count_and_a_bad_one_is_named_with_its_line(squad):
    Repository.create(squad, APP)
    own = squad.user_home / ".config/squadbus/files.yaml"
    write(own, "kinds:\n  contract: [auth]\n")
    assert planners(dry(squad, "launch", "Fix auth.py")) == ["coder"]
    write(own, "kinds:\n  contract:\n    - (auth\n")
    assert "files.yaml:3: " in squad.refused("launch", "Fix auth.py", "--dry-run", status=2)["message"]


@pytest.mark.parametrize("flags, models, reason", [
    ([], {"haiku", "opus"}, "role's tier"),
    (["--model", "sonnet"], {"sonnet"}, "--model says so"),
    (["--force-haiku"], {"haiku"}, "--force-haiku says so"),
])
def test_models_follow_the_roles_unless_a_flag_sets_them(squad, flags, models, reason):
    shown = dry(squad, "launch", "Explore it", *flags)
    assert {member["model"] for member in shown["members"]} == models and reason in reasons(shown)


def test_a_launched_team_is_told_its_paths_and_ships_a_branch(squad):
    repository = Repository.create(squad, APP)
    crew = Crew(squad)
    crew.lead = squad.start("launch", "Fixing the mail", "--paths", "app/mail.py,app/auth.py", "--team", "t",
                            "--yes", "--json", "--", *crew.puppet.argv)
    report = crew.play({"engineer": writes("app/mail.py"), "tester": writes("tests/test_mail.py")}).report()
    assert crew.order() == ["engineer", "tester"]
    assert all("- app/mail.py" in turn.prompt and "- app/auth.py" in turn.prompt for turn in crew.told)
    assert "Result 1 of engineer" in crew.prompts("tester")[0] and "'Fixing'" in crew.notes
    assert repository.show(report["branch"], "app/mail.py") == "engineer"


def test_paths_stay_text_and_leave_the_briefing_of_the_settings(squad):
    Repository.create(squad, {"{{goal}}.py": ""})
    shown = dry(squad, "run", "solo", "Do it", "--paths", "{{goal}}.py",
                env={"SQUADBUS_PROMPT": "Be {{brief}}."})
    assert "Be {{brief}}." in shown["tasks"][0]["prompt"] and "- {{goal}}.py" in shown["tasks"][0]["prompt"]
