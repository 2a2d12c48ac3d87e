"""The multiclass task, which predicts one of many classes."""
