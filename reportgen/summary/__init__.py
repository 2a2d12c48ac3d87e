"""Summaries of rows that can be made a batch at a time and merged: sizes, counts by score, and sums."""
