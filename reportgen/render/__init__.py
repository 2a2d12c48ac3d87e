"""HTML, PDF and exports. Reads results and nothing else."""
