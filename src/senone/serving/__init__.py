"""Recognition as a network service."""
