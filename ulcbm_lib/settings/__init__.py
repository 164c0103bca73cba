"""The settings, and the profiles that change them."""
