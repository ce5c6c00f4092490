"""The part of the stand-in for GitHub that has reviews, statuses, check runs and logs."""

from github_stand_in import Refusal, route


def stored(server, *name):
    return vars(server).setdefault("lists", {}).setdefault(name, [])


@route("POST", r"pulls/(\d+)/reviews")
def add_review(server, request, number):
    states = {None: "PENDING", "COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
    fields = request.fields
    review = server.authored(request, body=fields.get("body", ""), state=states[fields.get("event")])
    stored(server, "reviews", number).append(review)
    for line in fields.get("comments", []):
        stored(server, "lines", number).append(server.authored(
            request, pull_request_review_id=review["id"], position=1, side="RIGHT", start_line=None,
            **{name: line[name] for name in ("path", "line", "body")}))
    return review


@route("GET", r"pulls/(\d+)/(reviews|comments)")
def list_reviews(server, request, number, kind):
    return request.page(stored(server, "reviews" if kind == "reviews" else "lines", number))


@route("PUT", r"pulls/(\d+)/merge")
def merge(server, request, number):
    server.issue(number).update(state="closed", merged=True)
    return {"merged": True}


@route("POST", r"statuses/(\w+)")
def add_status(server, request, commit):
    stored(server, "statuses", commit).append({"id": next(server.ids), **request.fields})


@route("GET", r"commits/(\w+)/status")
def get_combined_status(server, request, commit):
    latest = list({status["context"]: status for status in stored(server, "statuses", commit)}.values())
    return {"sha": commit, "total_count": len(latest), "statuses": request.page(latest)}


@route("POST", "check-runs")
def add_check_run(server, request):
    """`log_url`, which GitHub does not have, is where the job's log is said to be."""
    run = {"id": next(server.ids), "status": "completed", "app": {"slug": "github-actions"}, **request.fields}
    stored(server, "runs", run["head_sha"]).append(run)
    stored(server, "run", str(run["id"])).append(run)


@route("GET", r"commits/(\w+)/check-runs")
def list_check_runs(server, request, commit):
    runs = stored(server, "runs", commit)
    return {"total_count": len(runs), "check_runs": request.page(runs)}


@route("GET", r"check-runs/(\d+)/annotations")
def list_annotations(server, request, run):
    return request.page(stored(server, "run", run)[0].get("output", {}).get("annotations", []))


@route("GET", r"actions/jobs/(\d+)/logs")
def get_log(server, request, job):
    raise Refusal(302, "Found", {"Location": stored(server, "run", job)[0]["log_url"]})
