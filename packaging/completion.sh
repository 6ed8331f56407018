# shellcheck shell=bash
# Completion for gridnode, gridctl and gridtop. Commands and options are read from the program's --help.

_gridnode_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

# _gridnode_value PLACEHOLDER WORD
_gridnode_value() {
    case $1 in
    DIR) compopt -o filenames 2>/dev/null; _gridnode_offer -d -- "$2" ;;
    FILE | JOB | *.*) compopt -o filenames 2>/dev/null; _gridnode_offer -f -- "$2" ;;
    ADDR) _gridnode_offer -A hostname -- "$2" ;;
    esac
}

_gridnode_complete() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 help commands options typed placeholder
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null) || return
    commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
    for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $commands ]] && grep -qxF -- "$typed" <<<"$commands"; then
            help=$("$program" "$typed" --help 2>/dev/null)
            commands=
        fi
    done
    # Bash makes three words of --option=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    options=$(sed -En 's/^  (-.,|   ) (--[^ ]+).*/\2/p' <<<"$help")
    placeholder=$(awk -F = -v option="$previous" '$1 == option { print $2 }' <<<"$options")
    if [[ $placeholder ]]; then
        _gridnode_value "$placeholder" "$word"
    elif [[ $word == -* ]]; then
        _gridnode_offer -W "$(cut -d = -f 1 <<<"$options")" -- "$word"
    elif [[ $commands ]]; then
        _gridnode_offer -W "$commands" -- "$word"
    else
        _gridnode_value "$(awk 'NR == 1 { gsub(/[][]/, ""); print $NF }' <<<"$help")" "$word"
    fi
}

complete -F _gridnode_complete gridnode gridctl gridtop
