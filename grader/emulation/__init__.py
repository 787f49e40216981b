"""PyCUDA, PyTorch's "cuda" device and Triton's driver, for machines that lack the real ones."""
