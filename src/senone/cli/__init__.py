"""The `senone` command."""

import atexit
import gc
import io
import os
import signal
import sys

from senone.cli import learning, using  # noqa: F401 (they add their commands)
from senone.cli.options import app
from senone.cli.terminal import show_messages
from senone.errors import SenoneError


def main() -> None:
    # Start-up makes many objects and no garbage. Looking for some takes a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwind as for Ctrl-C, so that no scratch file is left.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # By default torch's idle threads spin so long that training crawls on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    show_messages()
    try:
        app(prog_name="senone")
    except (SenoneError, OSError) as error:
        sys.exit(f"error: {error}")
