#!/usr/bin/env bash
# The status page in headless Chromium. Screenshots stay in build/screenshots.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"

install_packages chromium chromium-driver python3-selenium fonts-dejavu-core
use_build mrrun apps generate large_report
# Debian's own Python, which is the one that has its python3-* packages.
MILLRACE_BUILD=$build /usr/bin/python3 "$(dirname "$0")/page_test.py" -v "$@"
