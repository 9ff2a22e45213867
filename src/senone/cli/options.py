"""The application, and the arguments that several commands take."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import senone

app = typer.Typer(
    help=senone.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ModelPath = Annotated[
    Path, Argument(metavar="MODEL", help="A .senone file, or english or english-tiny.")
]
Corpora = Annotated[list[Path], Argument(metavar="CORPUS...", help="Folders, manifests or tables.")]
LanguageModel = Annotated[
    Path | None, Option("--lm", help="An ARPA model, or text with a sentence on each line.")
]
GrammarPath = Annotated[
    Path | None,
    Option("--grammar", help="Home Assistant sentences, JSGF, or a phrase on each line."),
]
Sensitivity = Annotated[
    float, Option(help="From 0 to 1. Higher rejects less speech as outside the grammar.")
]
Beam = Annotated[
    float | None,
    Option(
        help="How wide a language model is searched: usually 13. Less is faster, with more errors."
    ),
]
LexiconPath = Annotated[
    Path | None, Option("--lexicon", help="Without one, letters are the units.")
]
Language = Annotated[str | None, Option(help="Of the speech, such as en or es, for saying digits.")]
Tiers = Annotated[
    list[str] | None,
    Option("--tier", help="A TextGrid or ELAN tier that holds the speech. * stands for any text."),
]
Encoding = Annotated[
    str | None, Option(help="That of the text files, if they are not Unicode, such as cp1252.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"senone {version('senone')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand not in ("train", "demo", "label"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's threads would only spin.
