"""One question a module: a study goes in, and metrics, curves or reasons for skipping come out."""
