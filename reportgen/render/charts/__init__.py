"""Charts: the only package that imports Altair."""
