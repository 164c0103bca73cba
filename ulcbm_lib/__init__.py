"""The parts of the ULCBM notebooks that are reused, or that could be silently wrong."""
