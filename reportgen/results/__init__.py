"""The report as data: what `results.json` stores and the templates read."""
