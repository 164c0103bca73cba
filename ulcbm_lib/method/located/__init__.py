"""Our own model, exported from notebooks/appendix/located.ipynb."""
