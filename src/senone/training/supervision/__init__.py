"""Finds which phone each frame of transcribed speech is, and which transcripts to trust."""
