#!/usr/bin/env bash
# Usage: demo.sh TOLKA
set -euo pipefail
tolka=$1
model=Helsinki-NLP/opus-mt-en-de
fallback=google-t5/t5-small
text='The weather is lovely today.
Could you tell me the way to the station?
We are reading a book about the history of Europe.'

translate() {
  printf '\n$ %s translate -m %s --from en --to de\n' "$tolka" "$1"
  "$tolka" translate -m "$1" --from en --to de <<<"$text"
}

printf '\nTranslating into German:\n%s\n' "$text"
status=0
translate "$model" || status=$?
((status == 1)) || exit "$status"
echo "$model is not available, for the reason above. Taking $fallback instead." >&2
translate "$fallback"
