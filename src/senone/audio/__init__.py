"""Samples: from files, arrays and pipes, and where a long recording can be cut."""
