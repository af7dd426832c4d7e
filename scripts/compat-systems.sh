#!/usr/bin/env bash
# Usage: compat-systems.sh [NAME...]
# Builds and tests in minimal Debian roots. COMPAT names the work folder; see docs/building.md.
set -euo pipefail
# shellcheck source=scripts/compat-common.sh
source "$(dirname "$0")/compat-common.sh"
# shellcheck source=scripts/compat-debian.sh
source "$(dirname "$0")/compat-debian.sh"

check() {
  "check_${1/-/_}"
}

run_rows "debian-12 debian-11" "$@"
