"""The regression task, which predicts a quantity."""
