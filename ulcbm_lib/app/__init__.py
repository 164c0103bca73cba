"""Your own images: the command line, the report, predictions and the explorer."""
