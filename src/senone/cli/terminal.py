"""Progress and messages, on standard error."""

import logging
import sys
from collections.abc import Iterable

from senone.base.parallel import launched


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time: a progress bar replaces sys.stderr to keep text above itself.
        print(prefix + record.getMessage(), file=sys.stderr)


def show_messages() -> None:
    logger = logging.getLogger("senone")
    logger.setLevel(logging.ERROR if launched("RANK") else logging.INFO)  # One speaks for all.
    for name in (
        "senone.base.device",
        "senone.training.checkpoints",
    ):  # These differ between machines.
        logging.getLogger(name).setLevel(min(logger.level, logging.WARNING))
    logger.addHandler(_Handler())


def bars[T](items: Iterable[T], label: str, total: int) -> Iterable[T]:
    """A `Track` that draws a bar on a terminal, and shows nothing elsewhere."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<14}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=label)


def stages[T](items: Iterable[T], label: str, total: int) -> Iterable[T]:
    """As `bars`, but a log file gets a line for each stage."""
    if not sys.stderr.isatty():
        print(f"{label}...", file=sys.stderr, flush=True)
    return bars(items, label, total)
