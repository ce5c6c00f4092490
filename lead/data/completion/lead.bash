# Completion of lead for bash. lead itself finds the candidates, and never starts a broker for them.
_lead() {
    local program=${1/#\~\//$HOME/} kind candidate
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r candidate _; do
            printf -v candidate %q "$candidate"
            COMPREPLY+=("${candidate//\\,/,}")
        done
    } < <("$program" completion bash -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    if [[ $kind == files ]]; then
        compopt -o default
    fi
}
complete -F _lead lead
