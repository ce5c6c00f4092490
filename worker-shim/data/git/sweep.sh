# shellcheck shell=sh
# Removes the files that failed checks have made. All of the agent's work is committed by then.
# Arguments: the folder that the agent works in, and options that spare files.
sweep "$@"
each_submodule HEAD check_out_submodule
