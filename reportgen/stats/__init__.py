"""Pure kernels: arrays in, numbers out."""
