"""ProbCBM (Kim et al., 2023) and its baselines, which learn from given concept labels."""
