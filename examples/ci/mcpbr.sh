#!/bin/sh
# Save as ci/mcpbr.sh. It runs in the runner image, and compares with mcpbr-reference/ if that is there.
# With the argument `record`, a complete run then becomes mcpbr-reference/, for the CI system to keep.
# MCPBR_BASE may name the git revision that the change was made on.
mode=${1:-compare}
set -- --output-dir mcpbr-results
[ "$mode" != record ] || set -- "$@" --trials 3
[ -z "${MCPBR_BASE:-}" ] || set -- "$@" --against "$MCPBR_BASE"
rm -rf mcpbr-results

status=2
if [ -d mcpbr-reference ]; then
    mcpbr-action run "$@" --baseline-results mcpbr-reference
    status=$?
fi
# Status 2 comes before any spend. It is also what a reference of another model or other tasks gives.
if [ $status = 2 ]; then
    mcpbr-action run "$@"
    status=$?
fi

is_complete='import json, sys; sys.exit(not json.load(sys.stdin)["complete"])'
if [ "$mode" = record ] && [ $status -le 1 ] && python3 -c "$is_complete" <mcpbr-results/results.json; then
    rm -rf mcpbr-reference
    cp -r mcpbr-results mcpbr-reference
fi
exit $status
