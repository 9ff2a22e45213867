"""Writes a recogniser as a C library. The code is in runtime/; only its tables are generated."""

from senone.exporting.library import Footprint, export

__all__ = ["Footprint", "export"]
