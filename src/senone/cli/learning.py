"""The commands that make models. Each calls the Python API and prints the result."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import senone
from senone.base.parallel import launched
from senone.cli import reports
from senone.cli.options import (
    Corpora,
    Encoding,
    GrammarPath,
    Language,
    LanguageModel,
    LexiconPath,
    Tiers,
    app,
)
from senone.cli.terminal import bars, stages
from senone.errors import SenoneError

_SAMPLE = Path(senone.__file__).parent / "sample"

Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe.")
]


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
def check(
    corpus: Corpora,
    lexicon: LexiconPath = None,
    language: Language = None,
    encoding: Encoding = None,
    tier: Tiers = None,
) -> None:
    """Say what is in a corpus, and what training would leave out."""
    findings = senone.check(
        corpus, lexicon=lexicon, language=language, encoding=encoding, tiers=tier or (), track=bars
    )
    print(*findings.lines(), findings.dropped_line(), sep="\n")
    for reason, names in findings.skips.by_reason.items():
        print(f"Would leave out {len(names):,} {reason}:", *names, sep="\n  ")
    if findings.skips.too_many:
        print("That is more than half, so training would refuse this corpus.")
        raise typer.Exit(1)


@app.command()
def train(
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    corpus: Annotated[list[Path] | None, Argument(help="Folders, manifests or tables.")] = None,
    lexicon: LexiconPath = None,
    lm: LanguageModel = None,
    noise: Annotated[
        list[Path] | None, Option(help="Noises, or rooms' impulse responses, to mix in.")
    ] = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Continue from this model.")] = None,
    untranscribed: Annotated[
        list[Path] | None, Option(help="More speech, for the model to label and learn from.")
    ] = None,
    machine_labels: Annotated[
        list[Path] | None, Option(help="More speech, transcribed by any recogniser.")
    ] = None,
    grammar: Annotated[Path | None, Option(help="What the untranscribed speech says.")] = None,
    language: Language = None,
    recipe: Annotated[str, Option(help="A bundled recipe's name, or a TOML file.")] = "default",
    settings: Settings = None,
    seed: Annotated[int, Option(help="Of every random choice.")] = 0,
    encoding: Encoding = None,
    tier: Tiers = None,
) -> None:
    """Train a model on recordings. If it is interrupted, the same command resumes."""
    model = senone.train(
        corpus or (),
        output,
        lexicon=lexicon,
        lm=lm,
        noise=noise or (),
        init=init,
        untranscribed=untranscribed or (),
        machine_labels=machine_labels or (),
        grammar=grammar,
        language=language,
        recipe=recipe,
        settings=_parse(settings),
        seed=seed,
        tiers=tier or (),
        encoding=encoding,
        track=stages,
    )
    if launched("RANK"):
        return
    if model.provenance.held_out:
        print(f"Held out: {model.provenance.held_out}.")
    print(f"Wrote {output}: {output.stat().st_size:,} bytes, {model.tree.senone_count:,} senones.")


@app.command()
def label(
    teacher: Annotated[
        str, Argument(help="A senone model, or a Hugging Face CTC or Whisper model.")
    ],
    corpus: Corpora,
    output: Annotated[Path, Option("-o", "--output", help="The .jsonl manifest to write.")],
    lm: LanguageModel = None,
    grammar: GrammarPath = None,
    language: Language = None,
    encoding: Encoding = None,
) -> None:
    """Transcribe recordings with a teacher, for `train --machine-labels`."""
    rows = senone.label(
        teacher,
        corpus,
        output,
        lm=lm,
        grammar=grammar,
        language=language,
        encoding=encoding,
        track=bars,
    )
    spoken = [row for row in rows if row["text"]]
    hours = sum(row["duration"] for row in spoken) / 3600
    print(f"Wrote {output}: {len(spoken):,} of {len(rows):,} pieces have words, {hours:.2f} hours.")


def _parse(settings: list[str] | None) -> dict[str, str]:
    parsed = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise SenoneError(f"--set {setting}: has no value. Write it as KEY=VALUE.")
        parsed[key.strip()] = value.strip().strip("\"'")
    return parsed
