"""What the trials of any method share: records, pixels, checkpoints."""
