"""The static site: stored runs, and the pages that are rebuilt from them."""
