"""Phones, their HMM states, the tree that ties those into senones, and alignments."""
