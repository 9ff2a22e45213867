"""The `senone` command."""

import atexit
import gc
import io
import os
import signal
import sys
import threading

from senone.cli import learning, using  # noqa: F401 (they add their commands)
from senone.cli.options import app
from senone.cli.terminal import show_messages
from senone.errors import SenoneError

_START_UP_SECONDS = 2


def main() -> None:
    _put_off_collection()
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


def _put_off_collection() -> None:
    """Start-up makes many objects and no garbage. Looking for it takes a quarter of a short run."""
    resume = threading.Timer(_START_UP_SECONDS, gc.set_threshold, gc.get_threshold())
    gc.set_threshold(200_000)
    resume.daemon = True
    resume.start()
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # Its compiler would report each object as leaked.
        gc.freeze()
