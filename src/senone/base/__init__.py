"""Plumbing that knows nothing of speech: files, caches, threads, kernels and rounding."""
