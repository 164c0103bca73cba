"""The benchmark: our code against the usual way of doing each step."""
