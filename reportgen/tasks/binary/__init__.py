"""The binary task, which predicts one of two classes and decides whether to act on each row."""
