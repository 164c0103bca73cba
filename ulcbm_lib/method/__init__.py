"""The method, exported from the notebooks: tensors in, tensors out. Edit the cells."""
