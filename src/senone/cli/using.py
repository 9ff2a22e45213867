"""The commands that use a model. Each calls the Python API and prints the result."""

import importlib.util
import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

import senone
from senone.base.progress import quietly
from senone.cli import reports
from senone.cli.options import (
    Beam,
    Corpora,
    Encoding,
    GrammarPath,
    LanguageModel,
    ModelPath,
    Sensitivity,
    Tiers,
    app,
)
from senone.cli.printing import Format, Printer
from senone.cli.terminal import bars
from senone.decoding.rejection import DEFAULT_SENSITIVITY
from senone.errors import SenoneError

if TYPE_CHECKING:
    from senone import Recognizer, Transcript

Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write in.")]


class AlignmentFormat(StrEnum):
    TEXTGRID = "textgrid"
    CTM = "ctm"
    JSONL = "jsonl"


@app.command()
def transcribe(
    model: ModelPath,
    sources: Annotated[list[str], Argument(help="Audio files, corpora, or - for standard input.")],
    lm: LanguageModel = None,
    grammar: GrammarPath = None,
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY,
    beam: Beam = None,
    style: Annotated[
        Format, Option("--format", help="jsonl adds times and intents.")
    ] = Format.TEXT,
    rate: Annotated[int, Option(help="Of raw 16-bit mono samples on standard input.")] = 16000,
    encoding: Encoding = None,
) -> None:
    """Print what is said: a line for each recording, or for each utterance on standard input."""
    from senone.audio.clips import Clip
    from senone.base.parallel import each
    from senone.corpus import Utterance, read_corpus

    live = Utterance("-", Clip(Path("-")))
    utterances = [
        utterance
        for source in sources
        for utterance in (
            [live]
            if source == "-"
            else read_corpus(source, encoding, transcripts=False, split=None)
        )
    ]
    printer = Printer(style, utterances, grammar is not None)
    recognizer = senone.Recognizer(
        model, lm=lm, grammar=grammar, sensitivity=sensitivity, beam=beam, encoding=encoding
    )
    track = bars if len(utterances) > 1 and not sys.stdout.isatty() else quietly
    printer.begin()
    results = each(
        lambda utterance: None if utterance is live else recognizer.transcribe(utterance.clip),
        utterances,
    )
    for utterance, result in track(results, "Recognising", len(utterances)):
        if isinstance(result, SenoneError):
            if len(utterances) == 1:
                raise result
            printer.fail(utterance, result)
        elif result:
            printer.show(utterance, result)
        else:
            for heard in _listen(recognizer, rate):
                printer.show(utterance, heard)
                sys.stdout.flush()
    printer.end()
    sys.stdout.flush()
    raise typer.Exit(int(printer.failed))


def _listen(recognizer: Recognizer, raw_rate: int) -> Iterator[Transcript]:
    from senone.audio.pcm import read_pipe

    if sys.stdin is None or sys.stdin.isatty():
        raise SenoneError(
            "Standard input holds no audio. Pipe some in: arecord -f S16_LE -r 16000 | ..."
        )
    rate, blocks = read_pipe(cast(BufferedReader, sys.stdin.buffer), raw_rate)
    return recognizer.stream(rate).listen(blocks)


@app.command("eval")
def evaluate(
    model: ModelPath,
    corpus: Annotated[Path, Argument(help="A corpus with transcripts, or with intents.")],
    lm: LanguageModel = None,
    grammar: GrammarPath = None,
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY,
    beam: Beam = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
    tier: Tiers = None,
) -> None:
    """Measure word and character error rates and, with a grammar, intents and slots."""
    recognizer = senone.Recognizer(
        model, lm=lm, grammar=grammar, sensitivity=sensitivity, beam=beam, encoding=encoding
    )
    score = recognizer.evaluate(corpus, encoding=encoding, tiers=tier or (), track=bars)
    if as_json:
        print(json.dumps(reports.score_object(score), ensure_ascii=False))
    else:
        print(reports.score_text(score))


@app.command()
def align(
    model: ModelPath,
    corpus: Corpora,
    output: Folder,
    style: Annotated[AlignmentFormat, Option("--format")] = AlignmentFormat.TEXTGRID,
    encoding: Encoding = None,
    tier: Tiers = None,
) -> None:
    """Time each word and phone of the transcripts, and rank those that look wrong."""
    from senone.alignment.writing import DOUBTFUL

    results = senone.align(
        model, corpus, output, format=style.value, encoding=encoding, tiers=tier or (), track=bars
    )
    doubtful = sum(aligned.confidence < DOUBTFUL for _, aligned in results)
    print(
        f"Aligned {len(results):,} utterances. {doubtful:,} look mistranscribed: "
        f"see {results.ranking}"
    )


@app.command()
def export(
    model: ModelPath,
    output: Folder,
    lm: LanguageModel = None,
    grammar: Annotated[list[Path] | None, Option(help="Give several to switch among them.")] = None,
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY,
    pause: Annotated[float, Option(help="The seconds of quiet that end an utterance.")] = 0.8,
    encoding: Encoding = None,
) -> None:
    """Write the whole recogniser as a C library for a microcontroller."""
    footprint = senone.export(
        model,
        output,
        grammar=grammar,
        lm=lm,
        sensitivity=sensitivity,
        pause=pause,
        encoding=encoding,
    )
    print(reports.footprint_text(footprint, output))


@app.command()
def serve(
    model: ModelPath,
    lm: LanguageModel = None,
    grammar: GrammarPath = None,
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY,
    beam: Beam = None,
    uri: Annotated[
        str, Option(help="Anyone who can reach it can use it.")
    ] = "tcp://127.0.0.1:10300",
    language: Annotated[str | None, Option(help="To announce, if the model names none.")] = None,
    encoding: Encoding = None,
) -> None:
    """Run a Wyoming speech-to-text server, for Home Assistant."""
    if not importlib.util.find_spec("wyoming"):
        raise SenoneError(
            "Serving needs the wyoming package. Install senone again with its serve extra: "
            'in a copy of its source, pip install ".[serve]"'
        )
    from senone.serving import server

    recognizer = senone.Recognizer(
        model, lm=lm, grammar=grammar, sensitivity=sensitivity, beam=beam, encoding=encoding
    )
    if not (language := language or recognizer.model.language):
        print("warning: Announcing English. For another language, add --language.", file=sys.stderr)
    server.serve(
        recognizer,
        uri,
        model.stem,
        language or "en",
        lambda address: print(f"Listening at {address}", file=sys.stderr, flush=True),
    )


@app.command()
def info(model: ModelPath) -> None:
    """Describe a model, and how it was trained."""
    from senone.model.file import locate

    print(reports.model_text(senone.load(model), locate(model)))
