"""The sequence loss: lattice-free maximum mutual information."""
