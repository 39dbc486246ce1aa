#!/bin/bash
# Runs `resound review` for the event that started the workflow. $1 is the program.
set -euo pipefail

token_file=$(mktemp)
printf %s "$TOKEN" >"$token_file"
unset TOKEN

# The runner takes some lines of output for commands, and a diff holds other people's text.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
trap 'rm -f "$token_file"; echo "::$pause::"' EXIT
echo "::stop-commands::$pause"

if [ "$GITHUB_EVENT_NAME" = merge_group ]; then
	export RESOUND_QUEUE=true
fi
"$1" review --repo "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" \
	--forge-url "$GITHUB_API_URL" --forge-repo "$GITHUB_REPOSITORY" --forge-token-file "$token_file" \
	--link "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
