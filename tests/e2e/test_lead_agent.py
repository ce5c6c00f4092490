"""`lead run --lead`: an agent that answers the workers."""

import json

from blueprints import ONE_TASK, blueprint, by, plan, user_config
from squad import PATIENCE


def start_run(squad, **worker):
    ann, lead = squad.new_puppet(), squad.new_puppet()
    tasks = {"first": {"prompt": "Paint."}, "second": {"prompt": "Dry."}}
    name = blueprint(squad, json.dumps({"members": {"ann": {"argv": ann.argv, **worker}}, "tasks": tasks}))
    user_config(squad, json.dumps({"argv": lead.argv}))
    return squad.start("run", name, "--yes", "--lead", "command"), ann, lead


def test_it_answers_a_worker_writes_nothing_and_the_run_ends_without_lead(squad):
    run, ann, lead = start_run(squad)
    asking = ann.turn("task")
    run.kill()
    asking.call("SendMessage", to="lead", message="Which colour?")
    leading = lead.turn("message")
    assert "> Which colour?" in leading.prompt and "delegate mode" in leading.prompt
    assert leading.sh("touch mine", status=None).returncode != 0
    leading.call("SendMessage", to="ann", message="Blue")
    leading.call("SendMessage", to="lead", message="I chose blue")
    leading.end()
    assert [message["text"] for message in asking.call("ReadInbox", wait_seconds=25)] == ["Blue"]
    asking.end()
    ann.turn("task").end()
    report = squad.json("attach")
    assert report["outcome"] == "completed" and {task["owner"] for task in report["tasks"]} == {"ann"}
    assert [message["text"] for message in squad.json("inbox")] == ["I chose blue"]


def test_it_decides_plans_and_manages_tasks_which_a_worker_cannot(squad):
    run, ann, lead = start_run(squad, plan=True)
    planning = ann.turn("plan")
    assert planning.refused("TaskUpdate", taskId="2", status="cancelled")["code"] == "forbidden"
    planning.end("Use a brush")
    leading = lead.turn("message")
    assert "request_id 1" in leading.prompt and "Use a brush" in leading.prompt
    leading.call("TaskUpdate", taskId="2", status="cancelled")
    leading.call("SendMessage", message={"type": "plan_approval_response", "request_id": 1, "approve": True})
    leading.end()
    ann.turn("task").end()
    run.communicate(timeout=PATIENCE)
    assert [task["status"] for task in squad.json("result")["tasks"]] == ["completed", "cancelled"]


def test_once_it_has_stopped_questions_go_to_the_person(squad):
    run, ann, _ = start_run(squad)
    asking = ann.turn("task")
    run.kill()
    squad.lead("shutdown", "lead-agent")
    assert asking.call("SendMessage", to="lead", message="Anyone?")["to"] == "lead"


def test_the_proposal_shows_it_and_a_shell_team_has_none(squad):
    name = blueprint(squad, "members: {ann: {}}\ntasks: {t: {prompt: x}}")
    shown = plan(squad, name, "--lead", "claude", "--agent", "codex", "--model", "gpt-x")
    members = by("name", shown["members"])
    assert [members["lead-agent"][key] for key in ("agent", "model", "read_only")] == [
        "claude", "sonnet", True]
    assert "--lead" in squad.refused("run", name, "--lead", "shell", status=2)["message"]
    assert len(plan(squad, blueprint(squad, ONE_TASK), "--lead", "claude")["members"]) == 1
