"""The nightly audit: its history, its gates, the checks of its data, and its incidents."""
