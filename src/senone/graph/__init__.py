"""Decoding and alignment graphs: words to phones to senones."""
