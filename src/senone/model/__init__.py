"""A trained model, its file, and the bundled ones."""
