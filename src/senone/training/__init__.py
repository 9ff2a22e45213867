"""Training. Start at `pipeline`, which runs the stages in order."""
