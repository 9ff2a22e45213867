"""The `senone` command."""

import io
import signal
import sys

from senone.cli.commands import app
from senone.cli.terminal import show_messages
from senone.errors import SenoneError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwind as for Ctrl-C, so that no scratch file is left.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    show_messages()
    try:
        app(prog_name="senone")
    except (SenoneError, OSError) as error:
        sys.exit(f"error: {error}")
