"""Profiles, the folder of a run, and executing the notebooks."""
