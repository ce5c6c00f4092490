"""Issues, their labels and their edits in the stand-in for GitHub, written from GitHub's documentation."""

import re
from datetime import datetime, timezone

from github_stand_in import ROUTES, route


def now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def shown(issue):
    extra = {"pull_request": {"url": issue["url"]}} if "head" in issue else {}
    return {"labels": [], **{name: issue[name] for name in issue if name not in ("events", "edits")}, **extra}


def add_event(request, issue, event, **fields):
    issue.setdefault("events", []).append(
        {"event": event, "actor": {"login": request.user}, "created_at": now(), **fields})


@route("POST", "labels")
def create_label(server, request):
    return {"id": request.fields["name"], "name": request.fields["name"]}


@route("POST", "issues")
def create_issue(server, request):
    number = len(server.issues) + 1
    server.issues[number] = server.authored(
        request, number=number, node_id=f"I_{number}", state="open", title=request.fields["title"],
        body=request.fields.get("body"), created_at=now(), updated_at=now(), edits=[],
        url=f"{server.url}/api/v3/repos/me/shop/issues/{number}",
        html_url=f"{server.url}/me/shop/issues/{number}")
    return shown(server.issues[number])


@route("GET", "issues")
def list_issues(server, request):
    issues = [shown(issue) for issue in reversed(server.issues.values()) if issue["state"] == "open"]
    label = request.query["labels"].lower()
    return request.page([each for each in issues if label in [one["name"].lower() for one in each["labels"]]])


@route("GET", r"issues/(\d+)")
def get_issue(server, request, number):
    return shown(server.issue(number))


@route("PATCH", r"issues/(\d+)")
def edit_issue(server, request, number):
    issue, fields = server.issue(number), request.fields
    if "title" in fields:
        add_event(request, issue, "renamed", rename={"from": issue["title"], "to": fields["title"]})
    if "body" in fields:
        first = {"editedAt": issue["created_at"], "deletedAt": None, "diff": issue["body"]}
        earlier = issue["edits"] or [first]
        issue["edits"] = [{"editedAt": now(), "deletedAt": None, "diff": fields["body"]}, *earlier]
    issue.update(fields, updated_at=now())
    return shown(issue)


@route("POST", r"issues/(\d+)/labels")
def add_labels(server, request, number):
    """Anyone may, as someone with the role Triage may on GitHub without write access."""
    issue = server.issue(number)
    for name in request.fields["labels"]:
        issue.setdefault("labels", []).append({"name": name})
        add_event(request, issue, "labeled", label={"name": name})
    return issue["labels"]


@route("PUT", r"issues/(\d+)/labels")
def set_labels(server, request, number):
    issue = server.issue(number)
    for label in issue.pop("labels", []):
        add_event(request, issue, "unlabeled", label=label)
    issue["labels"] = []
    return add_labels(server, request, number)


@route("GET", r"issues/(\d+)/events")
def list_events(server, request, number):
    return request.page(server.issue(number).get("events", []))


def query_edits(server, request):
    issue = server.issue(request.fields["variables"]["id"].removeprefix("I_"))
    return {"data": {"node": {"body": issue["body"] or "", "createdAt": issue["created_at"],
                              "lastEditedAt": issue["edits"][0]["editedAt"] if issue["edits"] else None,
                              "userContentEdits": {"nodes": issue["edits"]}}}}


ROUTES.append(("POST", re.compile("/api/graphql"), query_edits))
