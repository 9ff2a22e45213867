"""Each command parses its arguments, calls the Python API and prints the result."""

import dataclasses
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import senone
from senone.cli import reports
from senone.cli.terminal import bars, stages
from senone.errors import SenoneError
from senone.progress import quietly

app = typer.Typer(
    help=senone.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SAMPLE = Path(senone.__file__).parent / "sample"

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A .senone file.")]
LanguageModel = Annotated[
    Path | None, Option("--lm", help="An ARPA model, or text with a sentence on each line.")
]
Encoding = Annotated[
    str | None, Option(help="That of the text files, if they are not Unicode, such as cp1252.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe.")
]


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"senone {version('senone')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Annotated[Path | None, Option("-o", "--output", help="Keep the model here.")] = None,
    settings: Settings = None,
) -> None:
    """Train, transcribe and score on the bundled sample of synthetic speech."""
    from senone.corpus import read_corpus

    print("The sample is synthetic speech, made with espeak-ng.", file=sys.stderr)
    model = senone.train(_SAMPLE / "train.jsonl", output, settings=_parse(settings), track=stages)
    recognizer = senone.Recognizer(model)
    print("Voices that it did not train on:")
    for speaker, utterance in {u.speaker: u for u in read_corpus(_SAMPLE / "test.jsonl")}.items():
        heard = recognizer.transcribe(utterance.clip).text
        print(f"  {speaker:<10} said: {utterance.text}\n  {'':<9} heard: {heard}")
    print(reports.score_text(recognizer.evaluate(_SAMPLE / "test.jsonl")))
    print("Next, train on real speech: senone train RECORDINGS -o my.senone", file=sys.stderr)


@app.command()
def train(
    corpus: Annotated[list[Path], Argument(help="Folders or .jsonl manifests.")],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    lexicon: Annotated[Path | None, Option(help="Without one, letters are the units.")] = None,
    lm: LanguageModel = None,
    noise: Annotated[list[Path] | None, Option(help="Audio without speech, to mix in.")] = None,
    untranscribed: Annotated[
        list[Path] | None, Option(help="More speech, for RBM pretraining.")
    ] = None,
    recipe: Annotated[str, Option(help="A bundled recipe's name, or a TOML file.")] = "default",
    settings: Settings = None,
    seed: Annotated[int, Option(help="Of every random choice.")] = 0,
    encoding: Encoding = None,
) -> None:
    """Train a model on transcribed recordings."""
    model = senone.train(
        corpus,
        output,
        lexicon=lexicon,
        lm=lm,
        noise=noise or (),
        untranscribed=untranscribed or (),
        recipe=recipe,
        settings=_parse(settings),
        seed=seed,
        encoding=encoding,
        track=stages,
    )
    if model.provenance.held_out:
        print(f"Held out: {model.provenance.held_out}.")
    print(f"Wrote {output}: {output.stat().st_size:,} bytes, {model.tree.senone_count:,} senones.")


@app.command()
def transcribe(
    model: ModelPath,
    sources: Annotated[list[Path], Argument(help="Audio files, folders or .jsonl manifests.")],
    lm: LanguageModel = None,
    style: Annotated[Format, Option("--format", help="jsonl adds word times.")] = Format.TEXT,
    encoding: Encoding = None,
) -> None:
    """Print what is said, a line for each recording."""
    from senone.corpus import read_corpus

    utterances = [u for source in sources for u in read_corpus(source, encoding, transcripts=False)]
    recognizer = senone.Recognizer(model, lm=lm, encoding=encoding)
    track = bars if len(utterances) > 1 and not sys.stdout.isatty() else quietly
    failed = False
    for utterance in track(utterances, "Recognising", len(utterances)):
        try:
            result = dataclasses.asdict(recognizer.transcribe(utterance.clip))
        except SenoneError as error:
            if len(utterances) == 1:
                raise
            print(f"error: {error}", file=sys.stderr)
            result = dataclasses.asdict(senone.Transcript("", 0.0, ())) | {"error": str(error)}
            failed = True
        if style == Format.JSONL:
            print(json.dumps({"audio_filepath": utterance.name} | result, ensure_ascii=False))
        else:
            print(result["text"])
    sys.stdout.flush()
    raise typer.Exit(int(failed))


@app.command("eval")
def evaluate(
    model: ModelPath,
    corpus: Annotated[Path, Argument(help="A folder or a .jsonl manifest, with transcripts.")],
    lm: LanguageModel = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
) -> None:
    """Measure word and character error rates."""
    recognizer = senone.Recognizer(model, lm=lm, encoding=encoding)
    score = recognizer.evaluate(corpus, encoding=encoding, track=bars)
    if as_json:
        print(json.dumps(reports.score_object(score), ensure_ascii=False))
    else:
        print(reports.score_text(score))


@app.command()
def info(model: ModelPath) -> None:
    """Describe a model, and how it was trained."""
    print(reports.model_text(senone.load(model), model))


def _parse(settings: list[str] | None) -> dict[str, str]:
    parsed = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise SenoneError(f"--set {setting}: has no value. Write it as KEY=VALUE.")
        parsed[key.strip()] = value.strip().strip("\"'")
    return parsed
