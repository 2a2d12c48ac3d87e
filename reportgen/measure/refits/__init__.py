"""The analyses that a spec asks for, because they refit or rescore models."""
