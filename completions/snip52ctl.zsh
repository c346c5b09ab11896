#compdef snip52ctl
# snip52ctl --complete names the kind of word that is being typed, and lists the candidates.

local -a lines candidates
lines=("${(@f)$(snip52ctl --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
case $lines[1] in
files) _files ;;
folders) _files -/ ;;
*)
    candidates=(${${${lines[2,-1]//\\/\\\\}//:/\\:}/$'\t'/:})
    _describe snip52ctl candidates
    ;;
esac
