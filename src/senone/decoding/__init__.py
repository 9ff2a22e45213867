"""Recognition: from audio to words and intents."""
