#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
.venv/bin/reportgen run examples/churn/audit.yaml --format pdf --date 2026-03-31
pdftoppm -png -singlefile -r 96 -H 990 reports/churn/report.pdf docs/page-one
