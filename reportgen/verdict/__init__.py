"""The choice of model, its decision and their wording, from results alone."""
