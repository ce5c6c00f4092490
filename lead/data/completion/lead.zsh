#compdef lead
# Completion of lead for zsh. lead itself finds the candidates, and never starts a broker for them.
_lead() {
    local program=${${(Q)words[1]}/#\~\//$HOME/} line result=1
    local -a lines candidates
    lines=("${(@f)$("$program" completion zsh -- "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
    for line in ${lines[2,-1]}; do
        candidates+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
    done
    compset -P 1 '--[^=]#='
    (( $#candidates )) && _describe lead candidates && result=0
    [[ $lines[1] == files ]] && _files && result=0
    return result
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _lead "$@"
else
    compdef _lead lead
fi
