"""What earlier releases stored, and how this one opens it."""
