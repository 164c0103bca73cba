"""What the trials of any method share: records, tuning, checkpoints."""
