"""What to do with a model's scores: its threshold, and what a budget, review and a requirement make of that."""
