"""What comes before a network: GMM alignments from a flat start, and the tree."""
