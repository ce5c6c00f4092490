"""A stand-in for GitHub Enterprise Server, written from GitHub's REST documentation, with real git behind it.

It has one repository, `me/shop`. Its pages hold two items, so that every list needs paging.
"""

import base64
import http.server
import itertools
import json
import os
import re
import subprocess
import sys
import threading
import urllib.parse

PAGE_SIZE = 2
REPOSITORY = {"id": 1, "full_name": "me/shop"}
ROUTES = []


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.reply = status, {"message": message, **more}, headers or {}


def route(method, pattern):
    """The method of GitHubServer gets the request, and the groups of a path below the repository."""
    def register(function):
        ROUTES.append((method, re.compile(f"/api/v3/repos/me/shop/{pattern}"), function))
        return function
    return register


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        url = urllib.parse.urlsplit(self.path)
        self.route, self.query = urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.reply_headers = {}
        try:
            with self.server.lock:
                status, content, headers = self.server.answer(self)
        except Refusal as refusal:
            status, content, headers = refusal.reply
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = serve

    @property
    def fields(self):
        return json.loads(self.body)

    def page(self, items):
        number = int(self.query.get("page", 1))
        if number * PAGE_SIZE < len(items):
            query = urllib.parse.urlencode({**self.query, "page": number + 1})
            self.reply_headers["Link"] = f'<{self.server.url}{self.route}?{query}>; rel="next"'
        return items[(number - 1) * PAGE_SIZE:number * PAGE_SIZE]


class GitHubServer(http.server.ThreadingHTTPServer):
    def __init__(self, folder, tokens, permissions):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.folder = f"http://127.0.0.1:{self.server_port}", folder
        self.users, self.permissions = {token: user for user, token in tokens.items()}, permissions
        self.lock, self.ids = threading.Lock(), itertools.count(3_000_000_000)
        self.requests = []  # the method and path of each request to the API
        self.refusals = []  # the next requests to the API get these
        self.issues = {}  # by number; a pull request is an issue too
        self.comments = []
        (folder / "me/shop.git").mkdir(parents=True)
        self.git("init", "-q", "--bare", "-b", "main")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that a test kills leaves in the middle of a request."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def git(self, *words):
        return subprocess.run(["git", "-C", self.folder / "me/shop.git", *words], capture_output=True,
                              text=True)

    def tip(self, branch):
        return self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}").stdout.strip()

    def answer(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        is_git = request.route.startswith("/me/shop.git/")
        if is_git:  # Git's endpoints take a token only as a password.
            secret = base64.b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else ""
        request.user = self.users.get(secret)
        if not request.user:
            raise Refusal(401, "Bad credentials", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if is_git:
            return self.serve_git(request)
        self.requests.append((request.command, request.route))
        if self.refusals:
            raise self.refusals.pop(0)
        for method, pattern, function in ROUTES:
            if method == request.command and (match := pattern.fullmatch(request.route)):
                content = function(self, request, *match.groups())
                return 201 if method == "POST" else 200, content, request.reply_headers
        raise Refusal(404, "Not Found")

    def serve_git(self, request):
        variables = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": self.folder, "GIT_HTTP_EXPORT_ALL": "1",
                     "REMOTE_USER": request.user, "REQUEST_METHOD": request.command,
                     "PATH_INFO": request.route, "QUERY_STRING": urllib.parse.urlencode(request.query),
                     "CONTENT_TYPE": request.headers.get("Content-Type", ""),
                     "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
                     "GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}
        output = subprocess.run(["git", "http-backend"], input=request.body, env=variables,
                                stdout=subprocess.PIPE).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), content, headers

    def authored(self, request, **fields):
        return {"id": next(self.ids), "user": {"login": request.user}, **fields}

    def issue(self, number):
        if int(number) not in self.issues:
            raise Refusal(404, "Not Found")
        return self.issues[int(number)]

    @route("GET", "collaborators/([^/]+)/permission")
    def get_permission(self, request, user):
        if user not in self.permissions:
            raise Refusal(404, f"{user} is not a user")
        return {"permission": self.permissions[user], "user": {"login": user}}

    @route("POST", r"issues/(\d+)/comments")
    def add_comment(self, request, number):
        comment = self.authored(request, body=request.fields["body"], issue_url=self.issue(number)["url"])
        self.comments.append(comment)
        return comment

    @route("GET", r"issues/(\d+)/comments")
    def list_comments(self, request, number):
        url = self.issue(number)["url"]
        return request.page([comment for comment in self.comments if comment["issue_url"] == url])

    def open_pulls(self, branch=None):
        return [each for each in self.issues.values()
                if "head" in each and each["state"] == "open" and branch in (None, each["head"]["ref"])]

    @route("POST", "pulls")
    def create_pull(self, request):
        fields, number = request.fields, len(self.issues) + 1
        for name in ("base", "head"):
            if not self.tip(fields[name]):
                raise Refusal(422, "Validation Failed", errors=[{"field": name, "code": "invalid"}])
        if self.open_pulls(fields["head"]):
            raise Refusal(422, "Validation Failed", errors=[{"message": "A pull request already exists"}])
        ends = {name: {"ref": fields[name], "sha": self.tip(fields[name]), "repo": REPOSITORY}
                for name in ("base", "head")}
        self.issues[number] = self.authored(
            request, number=number, state="open", merged=False, title=fields["title"],
            body=fields.get("body"), draft=fields.get("draft", False),
            url=f"{self.url}/api/v3/repos/me/shop/issues/{number}",
            html_url=f"{self.url}/me/shop/pull/{number}", **ends)
        return self.issues[number]

    @route("GET", "pulls")
    def list_pulls(self, request):
        branch = request.query["head"].removeprefix("me:") if "head" in request.query else None
        return request.page([self.get_pull(request, pull["number"]) for pull in self.open_pulls(branch)])

    @route("GET", r"pulls/(\d+)")
    def get_pull(self, request, number):
        pull = self.issue(number)
        if pull["state"] == "open":
            pull["head"]["sha"] = self.tip(pull["head"]["ref"])
            trial = self.git("merge-tree", "--write-tree", pull["base"]["ref"], pull["head"]["ref"])
            pull["mergeable"] = trial.returncode == 0
        return pull

    @route("PATCH", r"pulls/(\d+)")
    def edit_pull(self, request, number):
        pull, fields = self.issue(number), request.fields
        pull.update({name: fields[name] for name in ("title", "body", "state") if name in fields})
        pull["base"]["ref"] = fields.get("base", pull["base"]["ref"])
        return self.get_pull(request, number)
