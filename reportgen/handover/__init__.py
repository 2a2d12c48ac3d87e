"""What leaves an audit to be used: the list of rows to act on, a spec for the chosen model, and its file."""
