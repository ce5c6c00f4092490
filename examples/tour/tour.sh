#!/bin/sh
# The script behind `lead tour`. It leads a scripted squad on a copy of project/, with ordinary commands.
# Usage: tour.sh LEAD console|web|auto
# shellcheck disable=SC2016 # the backticks are for the reader
set -eu
program=$1 mode=$2 project=$(dirname "$(readlink -f "$0")")/project
goal='Greet people by name'
bold='' plain='' web=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then bold=$(printf '\033[1m') plain=$(printf '\033[0m'); fi

# Replaces this shell with a program that sees none of the user's teams, settings or git configuration.
exec_isolated() {
    # shellcheck disable=SC2046 # the names hold no blanks
    unset $(env | sed -En 's/^((SQUADBUS|GIT|XDG|CLAUDE|TMUX)[A-Z0-9_]*)=.*/\1/p')
    export HOME="$scratch/home" GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat
    exec "$@"
}
git() { (exec_isolated git "$@"); }
# A shell runs its traps at once only while it waits for a background job.
lead() {
    exec_isolated "$program" "$@" <&3 3<&- &
    wait $!
}
exec 3<&0

say() { printf '%s\n' '' "$@"; }
heading() { say "$bold$1$plain"; }

# Prints a command as a person would type it, and runs it.
show() {
    line='$'
    for word; do
        case $word in *' '*) line="$line '$word'" ;; *) line="$line $word" ;; esac
    done
    say "$bold$line$plain"
    "$@"
}

pause() {
    if [ "$mode" = auto ] || [ ! -t 0 ]; then return; fi
    printf '\n%s ' "${bold}Press Enter $1.$plain"
    read -r _ || exit 1
}

clean_up() {
    trap '' HUP INT PIPE TERM
    set +e
    {
        [ -z "$web" ] || kill "$web"
        lead cancel --team scripted-tour
        wait
        lead broker stop
    } >/dev/null 2>&1
    cd / && rm -rf "$scratch" && say "The tour has removed $scratch." 2>/dev/null
}

prepare() {
    mkdir "$scratch/home"
    cp -R "$project" "$scratch/greeter"
    cd "$scratch/greeter"
    chmod -R u+w .
    git init --quiet --initial-branch=main
    git config user.name 'The tour'
    git config user.email tour@localhost
    git add --all
    git commit --quiet --message 'Greet the world'
    # A person may take their time. The time-out ends a team whose tour was killed.
    mkdir -p "$scratch/home/.config/squadbus"
    settings=$scratch/home/.config/squadbus/config.yaml
    printf '%s\n' 'stall: 2h' 'timeout: 2h' >"$settings"
    [ "$mode" != auto ] || echo 'var: {pause: 0}' >>"$settings"
    # A host runs the trial, because AppArmor may allow a sandbox only there.
    if ! lead exec -- bwrap --unshare-all --ro-bind / / --proc /proc true >/dev/null 2>&1 3</dev/null; then
        say 'The sandbox does not work on this machine, so the scripts run without it.' \
            'Before you use real agents, run `lead doctor`, which says how to fix that.'
        echo 'sandbox: none' >>"$settings"
    fi
}

start() { show lead run squad.yaml "$goal" --team scripted-tour --yes "$@"; }

lead_in_console() {
    say 'The console opens next. When a bar says that the squad needs you, press a.' \
        'The arrow keys choose a member, and ? lists all keys. The console closes when' \
        'the work is done. To end the tour sooner, press Ctrl-C twice.'
    pause 'to start the squad'
    start --display in-process
}

lead_in_browser() {
    start --detach
    mkfifo "$scratch/address"
    exec_isolated "$program" web --listen 127.0.0.1:0 --no-open >"$scratch/address" 2>"$scratch/web.log" &
    web=$!
    read -r address <"$scratch/address" || { cat "$scratch/web.log" >&2 && exit 1; }
    say 'Answer the squad at this address. This terminal shows the same questions, and' \
        'the tour goes on here when the work is done. Ctrl-C ends the tour.' '' "    $address"
    # The browser needs the user's own environment, and the token must stay off its command line.
    printf '<!DOCTYPE html><meta http-equiv="refresh" content="0;url=%s">\n' "$address" >"$scratch/open.html"
    if [ -n "${BROWSER:-}${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
        setsid --fork "${BROWSER:-xdg-open}" "$scratch/open.html" </dev/null >/dev/null 2>&1 3<&-
    fi
    show lead attach --on-blocked wait
}

await_approval() {
    until lead approvals --json | grep -q '"id"'; do
        lead result --json | grep -Eq '"outcome": ?"running"' || { lead result; return 1; }
        sleep 0.2
    done
}

lead_by_commands() {
    start --detach
    heading '1. The coder can write nothing until you approve its plan'
    await_approval
    show lead approvals
    show lead approve 1
    heading '2. The coder asks you a question'
    await_approval
    show lead approvals
    show lead answer 2 Ahoy
    show lead attach 3</dev/null
}

show_review() {
    heading '3. The first review found a fault, which went to the author of the line'
    show lead task get 3
    show lead task list
}

merge() {
    heading '4. The work is tested and reviewed, and waits on a branch for you to merge'
    if [ "$mode" = web ]; then
        say 'In the browser, choose Teams, the team, and Changes. Read the diff, and press Merge.'
        pause 'when you are done, or to merge from here'
    else
        pause 'to read the changes'
        show lead diff
        pause 'to merge them'
    fi
    git merge-base --is-ancestor squad/scripted-tour main || show lead merge --into main
    show sh greet.sh Ada
}

if ! command git --version >/dev/null 2>&1; then
    echo 'lead: the tour needs git, which is not installed' >&2
    exit 1
fi
# Every sandbox hides /tmp, so no real agent that runs meanwhile can read the tour's keys.
scratch=$(mktemp -d /tmp/squadbus-tour.XXXXXX)
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

heading 'A tour of squadbus'
say "You lead a coder, a writer and a reviewer. Their goal: $goal." '' \
    '  1. Approve a plan.' '  2. Answer a question.' '  3. Watch a review find a fault.' '  4. Merge the result.' '' \
    'The three agents are scripted: no model runs, and nothing is spent. The rest' \
    "is real. They work in $scratch, which the tour removes."
prepare
case $mode in
console) lead_in_console ;;
web) lead_in_browser ;;
*) lead_by_commands ;;
esac
pause 'to read the review'
show_review
merge

heading 'That was a whole run. To lead real agents in a repository of yours:'
say '    lead doctor                             # shows which agents you have' \
    "    lead run feature 'Add rate limiting'    # proposes a team, and asks first" '' \
    "Blueprints to copy are in $(dirname "$(dirname "$project")")."
