"""What is kept on disk: whole-file writes, their format, the cache, and stored models."""
