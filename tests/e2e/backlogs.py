"""A backlog whose items carry their own scripts, for an agent that runs them."""

import re

# An item's text is "TITLE <<FIRST>> <<AGAIN>>". The agent runs FIRST, or AGAIN once the item was sent back.
# In a conflict it keeps the lines of both sides.
AGENT = r"""
prompt=$(cat)
script() { printf '%s\n' "$prompt" | sed -n 's/.*<<\(.*\)>> <<\(.*\)>>.*/\'"$1"'/p' | head -n 1; }
if conflicted=$(git grep -l '^<<<<<<<'); then exec sed -i '/^[<=>|]\{7\}/d' $conflicted; fi
case $prompt in
*"the merge queue could not add"*) eval "$(script 2)" ;;
*) eval "$(script 1)" ;;
esac
"""


def add(squad, title, script, again=":"):
    return squad.json("backlog", "add", f"{title}\n\n<<{script}>> <<{again}>>")["id"]


def run_words(*flags):
    return ("backlog", "run", "--blueprint", "solo", "--yes", *flags, "--agent", "command",
            "--", "sh", "-c", AGENT)


def items(squad):
    return {item["title"]: item for item in squad.json("backlog", "list")}


def states(squad):
    return {title: item["state"] for title, item in items(squad).items()}


def tips(repository, branch):
    """Every commit that the branch has pointed to, the oldest first."""
    return repository.git("reflog", "show", "--format=%H", branch, "--").split()[::-1]


def landed_ids(repository, branch):
    """The item that each commit of the branch names in its trailer, the oldest first."""
    messages = repository.git("log", "--reverse", "--format=%B", branch)
    return re.findall(r"^Squadbus-Item: (\d+)-", messages, re.M)
