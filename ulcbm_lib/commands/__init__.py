"""The `ulcbm` command and `fit`, over the notebooks' runs and those on a user's images."""
