"""YAML to a frozen, validated spec that remembers its line numbers."""
