"""The verdict and every computed sentence. Reads measured results, never rows."""
