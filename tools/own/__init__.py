"""Measurements of `ulcbm run --images`. They write their tables to figures/own/."""
