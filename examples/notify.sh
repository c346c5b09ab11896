#!/bin/bash
# Shows each record with notify-send: a starting point for alerts of your own. Set `show = off` in
# snip52d.conf to silence the daemon's. Arguments go to `snip52ctl follow`.
#
# Contracts and strangers write part of a summary. So it travels as an argument and never as code,
# and becomes the alert's title, where neither markup nor backslashes mean anything.
set -euo pipefail

snip52ctl follow --json "$@" |
    jq --unbuffered --raw-output 'select((.chance // 0) <= 0.01) | "\(.watch): \(.summary)"' |
    while IFS= read -r line; do
        notify-send --app-name snip52 -- "$line"
    done
