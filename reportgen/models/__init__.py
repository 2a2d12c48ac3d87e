"""Columns, estimators and baselines, all turned into scores on aligned rows."""
