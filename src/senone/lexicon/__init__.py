"""Pronunciations: listed, guessed or spelt."""
