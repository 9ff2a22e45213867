"""The float network, and how it learns. It knows nothing of audio, words or trees."""
