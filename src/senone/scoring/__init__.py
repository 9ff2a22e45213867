"""Error rates, and measuring them on a corpus."""
