"""A run's folder: whose files it holds, how a finished run replaces the last, and its records."""
