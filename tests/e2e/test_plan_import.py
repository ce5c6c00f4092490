"""What a master plan or an AA-MA task makes of a run."""

import json
import re

import pytest
from blueprints import by, plan, write
from plan_files import MASTER_PLAN, TASK_FOLDER, TASKS, add_task, as_windows_saves, git, make_repository


@pytest.fixture(autouse=True)
def repository(squad):
    make_repository(squad)


def sliced(squad, *flags, text=MASTER_PLAN):
    write(squad.work / "plan.md", text.encode())
    return plan(squad, "implement", "--plan-file", "plan.md", "--agent", "claude", *flags)


def imported(squad, *flags, text=TASKS):
    add_task(squad, text)
    return plan(squad, "implement", "--aa-ma", "--agent", "claude", *flags)


def work_of(run):
    return {task["key"]: task for task in run["tasks"] if task["duty"] not in ("merge", "baseline")}


def shape_of(run):
    return [(key, task["subject"].lower(), task["owner"], task["after"], task["model"],
             [path.lower() for path in task["paths"]]) for key, task in work_of(run).items()]


def models_of(run):
    members = by("name", run["members"])
    return {key: task["model"] or members[task["owner"]]["model"] for key, task in work_of(run).items()}


def refusal(squad, *flags, status=2, blueprint="implement"):
    return squad.refused("run", blueprint, "--dry-run", *flags, status=status)["message"]


def test_each_sub_plan_gets_a_member_its_locks_and_its_open_phases(squad):
    assert shape_of(sliced(squad)) == [
        ("sp1.2", "sp1: phase 2: implement listing with paging", "sp1", [], "sonnet",
         ["api/orders.py", "api/tests/test_orders.py"]),
        ("sp2.1", "sp2: phase 1: create the history table", "sp2", [], "sonnet", ["web/orders.tsx"]),
        ("sp10.1", "sp10: phase 1: verify that every cancellation is logged", "sp10", [], "haiku",
         ["db/audit.sql"])]


def test_a_briefing_has_the_vision_and_nothing_of_other_sub_plans(squad):
    prompt = work_of(sliced(squad))["sp1.2"]["prompt"]
    for own in ("without calling support", "Order listing endpoint", "test_orders.py", "plan.md", " tokens"):
        assert own in prompt
    for other in ("sp2", "sp10", "Orders.tsx", "audit", "history", "Refunds"):
        assert other not in prompt


def test_a_briefing_is_under_a_fifth_of_a_large_plan(squad):
    numbers, words = range(1, 11), "keep the orders consistent " * 9
    text = "\n".join([
        "## A. Vision", words * 20, "## B. Inventory", "| Sub-plan | Artifact |", "|---|---|",
        *(f"| sp{n} | {words} |" for _ in range(30) for n in numbers),
        "## F. Files", *(f"### sp{n}\n" + f"- `part{n}/a.py` {words}\n" * 25 for n in numbers),
        "## N. Phases", *(f"### sp{n}\n" + f"- [ ] {words}\n" * 25 for n in numbers)])
    assert len(text) > 4 * 50_000
    tasks = work_of(sliced(squad, text=text))
    assert len(tasks) == 250 and max(len(task["prompt"]) for task in tasks.values()) < len(text) / 5


def test_sub_plans_are_picked_in_any_spelling(squad):
    assert list(work_of(sliced(squad, "--sub-plan", "SP-01,10"))) == ["sp1.2", "sp10.1"]
    assert "has no sub-plan 'sp3'; it has sp1, sp2, sp10" in refusal(squad, "--plan-file", "plan.md",
                                                                     "--sub-plan", "sp3")


def test_phases_are_in_order_and_after_the_sub_plans_that_they_depend_on(squad):
    tasks = work_of(sliced(squad, text=MASTER_PLAN.replace("[x]", "[ ]") + "\nDepends on: sp1\n"))
    assert tasks["sp1.2"]["after"] == [tasks["sp1.1"]["id"]]
    assert tasks["sp10.1"]["after"] == [tasks["sp1.2"]["id"]]


def test_a_tasks_own_model_beats_the_flags_which_beat_keywords(squad):
    text = MASTER_PLAN.replace("[x]", "[ ]").replace("history table", "table (model: my-model)")
    routed = {"sp1.1": "opus", "sp1.2": "sonnet", "sp2.1": "my-model", "sp10.1": "haiku"}
    assert models_of(sliced(squad, text=text)) == routed
    for flags, model in ((["--force-haiku"], "haiku"), (["--model", "opus"], "opus")):
        assert models_of(sliced(squad, *flags, text=text)) == {**dict.fromkeys(routed, model),
                                                               "sp2.1": "my-model"}


def test_each_choice_has_its_reason(squad):
    shown = squad.lead("run", "implement", "--plan-file", "plan.md", "--dry-run").stdout
    assert "sp10.1 uses haiku: its title has 'Verify'" in shown


def test_a_users_keywords_replace_the_built_in_table(squad):
    path = write(squad.user_home / ".config/squadbus/keywords.yaml", "tiers: {Opus: {words: page paging}}")
    assert models_of(sliced(squad)) == {"sp1.2": "opus", "sp2.1": "sonnet", "sp10.1": "sonnet"}
    write(path, "tiers:\n  opsu: {words: [a]}\n")
    assert "keywords.yaml:2: " in refusal(squad, "--plan-file", "plan.md")


def test_a_blueprints_setup_stays_with_its_gates(squad):
    name = write(squad.work / "b.yaml", "members: {dev: {role: engineer, workspace: repo}}\n"
                 "tasks: {a: {prompt: Go}}\nsetup: make fixtures\ngates: [make test]\n").name
    assert "make fixtures" in squad.lead("run", name, "--plan-file", "plan.md", "--dry-run").stdout


@pytest.mark.parametrize("flags", [("--plan-file", "plan.md"), ("--aa-ma",)])
def test_a_blueprints_scratchpad_and_briefing_stay(squad, flags):
    add_task(squad)
    write(squad.work / "b.yaml", """\
        vars: {skip: old}
        patterns: [skip]
        scratchpad: {rules.md: 'Leave {{skip}} alone.'}
        members: {coder: {role: engineer, prompt: Use tabs.}}
        tasks: {work: {member: coder, prompt: Go.}}
        """)
    squad.json("run", "b.yaml", *flags, "--detach", "--yes", "--agent", "command", "--", "sleep", "600")
    assert squad.lead("state", "get", "rules.md").stdout.strip() == "Leave old alone."
    assert "Use tabs.\n\nYou " in plan(squad, "b.yaml", *flags)["tasks"][0]["prompt"]


def test_a_blueprints_patterns_still_collect_the_values_of_a_config(squad):
    write(squad.work / "b.yaml", """\
        vars: {spare: ''}
        patterns: [spare]
        members: {coder: {role: engineer, each_host: true}}
        tasks: {work: {member: coder, prompt: Go.}}
        """)
    write(squad.work / "hosts.yaml", "spare: [old, tmp]\n")
    report = squad.json("run", "b.yaml", "--plan-file", "plan.md", "--sub-plan", "sp2", "--config",
                        "hosts.yaml", "--yes", "--", "sh", "-c", 'printf %s "$spare" | tee spared')
    assert report["tasks"][0]["result"] == "old|tmp"


def test_html_that_hides_a_heading_is_refused_with_its_line(squad):
    hiding = MASTER_PLAN.replace("\n### sp2 — Orders page\n- [", "\n</details>\n### sp2\n- [")
    write(squad.work / "plan.md", hiding)
    message = squad.refused("run", "implement", "--plan-file", "plan.md", "--dry-run", status=2)["message"]
    assert "plan.md:37: this HTML hides the heading on line 38" in message


def test_a_plans_text_is_no_template(squad):
    text = MASTER_PLAN.replace("paging", "{{goal}} {{x}}").replace("support", "{{y}}")
    task = work_of(sliced(squad, text=text.replace("api/orders", "{{z}}/orders")))["sp1.2"]
    assert task["subject"].endswith("{{goal}} {{x}}") and task["paths"][0] == "{{z}}/orders.py"
    assert "calling {{y}}" in task["prompt"]


@pytest.mark.parametrize("change", [
    as_windows_saves, str.upper, str.lower,
    lambda text: text.replace("\n", "\n\n").replace("|\n\n|", "|\n|"),
    lambda text: re.sub(r"## ([A-Z])\. \w+", r"## **Section \1:** Other", text),
    lambda text: re.sub(r"sp(\d+)( —)?", lambda match: f"**SP-{match[1]:0>2}**", text),
    lambda text: text.replace("Phase 2:", "**Phase 2:**").replace("`", ""),
])
def test_a_master_plan_reads_the_same_however_it_is_saved(squad, change):
    assert shape_of(sliced(squad, text=change(MASTER_PLAN))) == shape_of(sliced(squad))


def test_the_open_steps_of_a_task_list_become_tasks_for_a_pool(squad):
    text = ("# Totals\nUse {{cents}}.\n## Setup\n- [x] T001 Name it\n- [ ] T002 [P] Parse\n  - quickly\n"
            "- [ ] T003 [P] Print\n## Finish\n- [ ] T004 Ship\n## Verification\n- [ ] It adds up\n")
    run = sliced(squad, text=as_windows_saves(text))
    tasks = work_of(run)
    assert [(task["subject"], task["after"]) for task in tasks.values()] == [
        ("T002 [P] Parse", []), ("T003 [P] Print", []), ("T004 Ship", ["1", "2"])]
    assert "Use {{cents}}." in tasks["step-1"]["prompt"] and "quickly" in tasks["step-1"]["prompt"]
    assert "Ship" not in tasks["step-1"]["prompt"] and run["goal"] == "Totals"
    assert sum(member["role"] == "engineer" for member in run["members"]) == 2
    reasons = "\n".join(run["reasons"])
    assert "read as a spec-kit task list: 3 steps are open and 1 done" in reasons
    assert "plan.md:11: 'It adds up' is not taken as a step" in reasons
    assert "plan.md is a spec-kit" in refusal(squad, "--plan-file", "plan.md", "--sub-plan", "1")


def test_a_checklist_is_carried_out_in_order_and_listed_in_the_pull_request(squad):
    write(squad.work / "todo.md", "- [ ] One\n- [ ] Two\n")
    squad.lead("run", "implement", "--plan-file", "todo.md", "--team", "t", "--yes", "--agent", "command",
               "--", "sh", "-c", 'echo step >>log')
    assert git(squad, "show", "squad/t:log") == "step\nstep"
    assert "- [x] One\n- [x] Two" in squad.json("pr", "--team", "t")["body"]


def test_a_document_with_no_steps_goes_to_the_architect(squad):
    run = sliced(squad, text="# Totals\nSum the {{file}}.\n")
    assert list(work_of(run)) == ["design"] and "Sum the {{file}}." in work_of(run)["design"]["prompt"]
    assert "plan.md lists no steps" in " ".join(run["reasons"])


def test_a_tag_of_task_master_is_named_after_the_file(squad):
    tags = {tag: {"tasks": [{"id": 1, "title": f"Do {tag}"}]} for tag in ("next", "master")}
    write(squad.work / "tasks.json", json.dumps(tags))
    for name, subject in (("tasks.json", "1: Do master"), ("tasks.json#next", "1: Do next")):
        assert work_of(plan(squad, "implement", "--plan-file", name))["step-1"]["subject"] == subject
    assert "its tags are next, master" in refusal(squad, "--plan-file", "tasks.json#other")


def test_the_active_milestones_open_steps_become_tasks(squad):
    tasks = work_of(imported(squad))
    assert list(tasks) == ["step-2.1", "step-2.2", "acceptance", "gate"]
    assert [task["after"] for task in tasks.values()] == [[], ["1"], ["1", "2"], ["3"]]
    assert tasks["gate"]["duty"] == "gate" and "Retry-After" in tasks["acceptance"]["prompt"]
    for words in ("Refills at the configured rate", "identified by their API key", "then roll it out"):
        assert words in tasks["step-2.1"]["prompt"]
    assert not re.search("An example|staging", json.dumps(tasks))


@pytest.mark.parametrize("change", [
    as_windows_saves, str.upper, str.lower,
    lambda text: re.sub(r"- ([A-Z][\w ]+):", r"- **\1**:", text),
    lambda text: re.sub(r"Milestone (\d)", r"M\1", text).replace("Sub-step", "Task"),
    lambda text: re.sub(r"(?m)^(#.*\d):", r"\1 —", text).replace("Sub-step", "Step").replace("\n- ", "\n"),
])
def test_a_tasks_file_reads_the_same_however_it_is_saved(squad, change):
    assert shape_of(imported(squad, text=change(TASKS))) == shape_of(imported(squad))


@pytest.mark.parametrize("label", ["**Acceptance Criteria**\n- ", "#### Acceptance Criteria:\n",
                                   "**Acceptance Criteria:**\n\n", "- Acceptance Criteria:\n- [ ] "])
def test_criteria_under_a_heading_or_label_are_checked_and_shown_at_the_gate(squad, label):
    text = f"## M1\nStatus: ACTIVE\nGate: HARD\n\n{label}It is fast\n### Step 1.1: Go\n"
    tasks = work_of(imported(squad, text=text))
    assert list(tasks) == ["step-1.1", "acceptance", "gate"] and "It is fast" in json.dumps(tasks["gate"])


def test_a_row_of_no_sub_plan_is_not_dropped_in_silence(squad):
    run = sliced(squad, text=MASTER_PLAN + "### Last\n| Sub-plan | Task |\n|-|-|\n| all | Release |\n")
    assert "plan.md:45: this row names no sub-plan" in " ".join(run["reasons"])


def test_any_proposal_mentions_a_task_that_is_there(squad):
    add_task(squad)
    assert "--aa-ma rate-limit" in squad.lead("run", "feature", "Add it", "--dry-run").stdout


def test_one_of_several_tasks_must_be_named(squad):
    assert "there is no AA-MA task here" in refusal(squad, "--aa-ma", status=3)
    add_task(squad)
    write(squad.work / ".claude/dev/active/other/other-tasks.md", "## M1\nStatus: ACTIVE\n### Step 1.1: Go\n")
    assert "name one of other, rate-limit" in refusal(squad, "--aa-ma")
    assert list(work_of(plan(squad, "implement", "--aa-ma", "Other"))) == ["step-1.1"]
    assert "step-2.1" in work_of(plan(squad, "implement", f"--aa-ma={TASK_FOLDER}/"))


def test_a_mistake_is_named_with_its_line(squad):
    write(squad.work / "plan.md", MASTER_PLAN + "\nDepends on: sp7\n")
    assert "plan.md:43: sp10 depends on 'sp7'" in refusal(squad, "--plan-file", "plan.md")
    add_task(squad, TASKS.replace("Step 2.1", "Step 2.9"))
    assert "rate-limit-tasks.md:24: 'Step 2.9' is an unknown dependency" in refusal(squad, "--aa-ma")
    add_task(squad, TASKS.replace("Complexity: 85%", "Dependencies: 2.2"))
    assert re.search(r"tasks.md:(16|22): .*step-2.1", refusal(squad, "--aa-ma"))


def test_flags_that_do_not_fit_are_refused(squad):
    assert "give one" in refusal(squad, "--plan-file", "plan.md", "--aa-ma")
    assert "needs a master plan" in refusal(squad, "--sub-plan", "sp1")
    assert "empty value" in refusal(squad, "--plan-file", "")
    assert "has no engineer" in refusal(squad, "--plan-file", "plan.md", blueprint="audit")
    write(squad.work / "plan.md", MASTER_PLAN.replace("[ ]", "[x]"))
    assert "nothing to do" in refusal(squad, "--plan-file", "plan.md")
    write(squad.work / "plan.md", b"x" * (8 * 2**20 + 1))
    assert "limit of 8 MiB" in refusal(squad, "--plan-file", "plan.md", status=3)
