"""The measures of a binary task."""
