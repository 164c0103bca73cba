"""Profiles, the cache, the run folder, the notebook runner and the command line."""
