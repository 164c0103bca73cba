"""Data sets, generated scenes and published concept lists. Nothing here imports torch."""
