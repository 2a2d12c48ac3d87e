"""Guessing a first spec from a table."""
