# snip52ctl --complete names the kind of word that is being typed, and lists the candidates.

function __snip52ctl_complete
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l lines (snip52ctl --complete $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$typed"
        case folders
            __fish_complete_directories "$typed"
        case '*'
            string join \n -- $lines[2..]
    end
end

complete --command snip52ctl --no-files --arguments '(__snip52ctl_complete)'
