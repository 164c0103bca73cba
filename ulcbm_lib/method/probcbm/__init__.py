"""The second paper, exported from notebooks 06 and 07."""
