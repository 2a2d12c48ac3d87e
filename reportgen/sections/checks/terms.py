"""What each check looks for, by its code."""

CHECKS = {
    "shared_rows": "Rows shared with the training set",
    "shared_ids": "Ids shared between sets",
    "target_leak": "A feature that gives away the target",
    "time_order": "Held-out rows older than training rows",
    "few_positives": "Too few positives",
    "constant_scores": "Constant scores",
    "selective_labels": "Labelled rows unlike the others",
    "whole_data": "Data that is not whole",
    "same_data": "The same data as in the last run",
    "drift": "Drift",
}
