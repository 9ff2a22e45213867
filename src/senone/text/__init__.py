"""Written text as words."""
