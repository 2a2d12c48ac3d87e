"""Reading, typing and splitting the user's tables. Nothing after this package meets a raw cell."""
