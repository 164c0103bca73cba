"""The numbers that the README and the manual quote, computed from the tables in `figures/`."""
