"""Results, and the file formats that hold timed text."""
