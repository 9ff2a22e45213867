"""From recordings to batches: features on disk, augmentation and loading."""
