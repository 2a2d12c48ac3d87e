"""Read, type and split the user's tables. Nothing after this package meets a raw cell."""
