"""The sentences of a binary task."""
