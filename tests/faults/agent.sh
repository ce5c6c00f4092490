# shellcheck shell=sh
# The fault run's agent. It writes what it is shown, and what the broker confirms to it, in the ledger.
prompt=$(cat)
printf '%s\n' "$prompt" | awk -v to="$SQUADBUS_WORKER" -v shim="$PPID" '
    /^## Message / { id = $3 }
    /^> mail / { print "shown", $3, to, id, shim; fflush() }' >>"$LEDGER"
[ "$SQUADBUS_TURN" = task ] || exit 0

job=${prompt#*job:}
job=${job%%;*}
key=${job%,*} object=${job#*,}
read -r run </proc/sys/kernel/random/uuid
echo "ran $key $run" >>"$LEDGER"
case $prompt in *"The lead wrote to you during your last turn"*) echo "held $key $run" >>"$LEDGER" ;; esac

if [ "$SQUADBUS_TEAM" != main ]; then
    # An attempt goes on from the saved work of the one before.
    touch "$object"
    sed -i "/^$key /d" "$object"
    echo "$key $run" >>"$object"
    echo "$run"
    exit
fi

for number in 1 2; do
    echo "sending $run/$number $object" >>"$LEDGER"
    worker-shim call SendMessage "{\"to\": \"$object\", \"message\": \"mail $run/$number\"}" >/dev/null &&
        echo "sent $run/$number" >>"$LEDGER"
done
update="{\"taskId\": \"$SQUADBUS_TASK\", \"status\": \"completed\", \"result\": \"$run\"}"
if worker-shim call TaskUpdate "$update" >/dev/null; then
    echo "completed $key $run" >>"$LEDGER"
else
    echo "refused $key $run" >>"$LEDGER"
fi
echo "$run"
