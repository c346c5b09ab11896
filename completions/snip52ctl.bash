# shellcheck shell=bash
# snip52ctl --complete names the kind of word that is being typed, and lists the candidates.

_snip52ctl() {
    local typed=$2 lines line word
    mapfile -t lines < <(snip52ctl --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    esac
    # Not compgen -W, which would run a command hidden in a token's symbol.
    for line in "${lines[@]:1}"; do
        printf -v word %q "${line%%$'\t'*}"
        if [[ $word == "$typed"* ]]; then
            COMPREPLY+=("$word")
        fi
    done
}

complete -F _snip52ctl snip52ctl
