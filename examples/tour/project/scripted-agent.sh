#!/bin/sh
# The tour's agents. This is a script, not a model: it plays a fixed part for each member of squad.yaml.
# Like any `command` agent, it reads a prompt, uses the team's tools, and prints its result.
# shellcheck disable=SC2016 # the dollars and backticks belong to the text that is written
set -eu
prompt=$(cat)

# Standard error goes to the member's transcript, and is no part of the result.
step() {
    echo "[scripted] $1" >&2
    sleep "${pause:-0}"
}

prompt_has() { case $prompt in *"$1"*) ;; *) return 1 ;; esac; }

plan() {
    step 'Reading greet.sh. I cannot change it before my plan is approved.'
    if prompt_has '## Feedback'; then
        printf '%s\n' 'A model would now revise its plan by your feedback. A script has only one.' ''
    fi
    printf '%s\n' '1. Ask you which greeting to use.' '2. Make greet.sh take a name.' \
        '3. Add a test to test.sh.' '' '(Scripted. Approve the plan, or reject it to see what happens.)'
}

# Prints the lead's answer. If a message ends the wait early, the answer comes in a later prompt.
ask() {
    if prompt_has '### The lead answered'; then
        printf '%s\n' "$prompt" | sed -n '/^### The lead answered/{n;n;s/^> //;p;q;}'
        return
    fi
    worker-shim call AskLead '{"question": "Which greeting shall I use? (Scripted. Any words will do.)",
                               "options": ["Hello", "Ahoy", "Good morning"]}' |
        sed -En 's/.*"answer": ?"(([^"\\]|\\["\\])*).*/\1/p' | sed -E 's/\\(.)/\1/g'
}

write_code() {
    step 'The plan is approved. One thing is for you to decide.'
    greeting=$(ask)
    [ -n "$greeting" ] || return 0
    step "Writing greet.sh with the greeting: $greeting"
    printf '%s\n' "$greeting" >greeting.txt
    printf '%s\n' '#!/bin/sh' 'name=$1' 'printf "%s, %s!\n" "$(cat greeting.txt)" "$name"' >greet.sh
    echo 'sh greet.sh Ada | grep -q ", Ada!$"' >>test.sh
    step 'Done. squadbus now runs the tests, and commits my work.'
    echo 'Greet people by name.'
}

fix_code() {
    step 'The finding came to me, as I wrote that line. Fixing it.'
    sed -i 's/^name=$1$/name=${1:-world}/' greet.sh
    echo 'sh greet.sh | grep -q ", world!$"' >>test.sh
    echo 'Greet the world when no name is given.'
}

describe() {
    step 'Updating README.md in a checkout of my own, while the coder works in another.'
    echo '`sh greet.sh Ada` greets Ada by name.' >>README.md
    echo 'Say how to give a name.'
}

verdict() { worker-shim call TaskUpdate "{\"taskId\": \"$SQUADBUS_TASK\", $1}" >/dev/null; }

review() {
    step 'My checkout has the work of both teammates. Trying greet.sh with no name.'
    if grep -qx 'name=$1' greet.sh; then
        step "It prints \"$(sh greet.sh)\". Requesting changes."
        verdict '"verdict": "request_changes", "findings": [{"file": "greet.sh", "line": 2,
                 "severity": "important", "text": "With no name, the greeting ends in a stray comma."}]'
        echo 'One fault: greet.sh needs a default name.'
    else
        step "It prints \"$(sh greet.sh)\". Approving."
        verdict '"verdict": "approve"'
        echo 'The fault is fixed, and has a test.'
    fi
}

if [ "$SQUADBUS_TURN" = plan ]; then
    plan
elif [ "$SQUADBUS_TURN" != task ]; then
    step 'Your message has arrived. A model would act on it, but a script cannot.'
elif [ "$SQUADBUS_WORKER" = reviewer ]; then
    review
elif [ "$SQUADBUS_WORKER" = writer ] && ! grep -q Ada README.md; then
    describe
elif [ "$SQUADBUS_WORKER" = coder ] && [ ! -e greeting.txt ]; then
    write_code
elif [ "$SQUADBUS_WORKER" = coder ] && grep -qx 'name=$1' greet.sh; then
    fix_code
else
    echo 'I changed nothing. A model would do as you ask, but a script cannot.'
fi
