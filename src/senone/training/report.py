"""One self-contained HTML page about a training run."""

import base64
import io
import itertools
import logging
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from senone.alignment.forced import ForcedAlignment
from senone.base.outputs import Outputs
from senone.errors import SenoneError
from senone.features import FRAMES_PER_SECOND
from senone.hmm.phones import PLACE_BITS
from senone.training.candidate import Trained
from senone.training.data.dataset import Recording
from senone.training.nnet.pretraining import Pass
from senone.training.supervision.acoustic_model import AcousticModel

_log = logging.getLogger(__name__)

_CHECKED, _WORST, _LISTED = 2000, 10, 50
_SHOWN_FRAMES = 4 * FRAMES_PER_SECOND
_START = '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: #fff; overflow-wrap: anywhere }
table { border-collapse: collapse } img { width: 100% } mark { background: #fcc }
th, td { text-align: start; vertical-align: top;
         padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid #ddd }
th, td:first-child { white-space: nowrap }
"""


def write(model_path: Path, trained: Trained) -> None:
    """The model is saved by now, so a report that cannot be written is only a warning."""
    try:
        page = _page(model_path.name, trained).encode(errors="backslashreplace")
        Outputs().write(Path(f"{model_path}.html"), page, private_as=[model_path])
    except (SenoneError, OSError) as error:
        _log.warning("No report was written: %s", error)


def _page(name: str, trained: Trained) -> str:
    findings, model = trained.findings, trained.model
    parts = [
        _START,
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(name)}</title><style>{_STYLE}</style><h1>{escape(name)}</h1>",
        "<h2>Corpus</h2>",
        *(
            f"<p>{escape(line)}</p>"
            for line in (*findings.lines(_LISTED), findings.dropped_line(_LISTED))
        ),
    ]
    if seconds := model.provenance.machine_seconds:
        parts.append(f"<p>It also learnt from {seconds / 60:.1f} minutes of machine labels.</p>")
    for reason, names in findings.skips.by_reason.items():
        summary = escape(f"Left out {len(names):,} {reason}")
        parts.append(
            f"<details><summary>{summary}</summary>{'<br>'.join(map(escape, names))}</details>"
        )
    parts.append("<h2>Word error rate on held-out speech</h2>")
    rows = [
        (
            stage,
            "" if result.float_wer is None else f"{result.float_wer:.2f}%",
            f"{result.integer_wer:.2f}%",
            f"{result.words:,}",
            result.speakers or "none: utterances were",
        )
        for stage, result in trained.stages
    ]
    headings = "stage", "float", "integer", "words", "speakers held out"
    parts.append(_table(headings, rows) if rows else "<p>Nothing was held out.</p>")
    if trained.state:
        parts += "<h2>Learning curves</h2>", _image(_curves(trained.state.history), "Loss by pass")
    if spoken := [recording for recording, _ in trained.aligned if recording.words]:
        acoustic_model = AcousticModel(model)
        fitted = [
            (recording, acoustic_model.align(recording))
            for recording in spoken[:: len(spoken) // _CHECKED + 1]
        ]
        fitted.sort(key=lambda pair: pair[1].confidence)
        typical = fitted[len(fitted) // 2]
        parts += (
            f"<h2>Worst utterances</h2><p>Of {len(fitted):,} aligned with the finished model. "
            "Marked words fit badly.</p>",
            _worst(fitted[:_WORST]),
            f"<h2>A typical alignment</h2><p>{escape(typical[0].name)}</p>",
            _image(_spectrogram(*typical, model.phones), "A spectrogram with its phones and words"),
        )
    parts += (
        "<h2>Settings</h2><details><summary>Show</summary>",
        _table(("key", "value"), model.provenance.settings.items()),
        "</details></html>",
    )
    return "\n".join(parts)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = (["<tr>", *(f"<td>{escape(str(cell))}</td>" for cell in row), "</tr>"] for row in rows)
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return f"<table><tr>{head}</tr>{''.join(itertools.chain(*cells))}</table>"


def _worst(fitted: list[tuple[Recording, ForcedAlignment]]) -> str:
    lines = ["<table><tr><th>confidence</th><th>transcript</th></tr>"]
    for recording, forced in fitted:
        words = (
            f"<mark>{escape(word)}</mark>" if chance < 0.5 else escape(word)
            for word, chance in zip(recording.words, forced.confidences, strict=True)
        )
        note = ", with speech that is not written" * bool(forced.unwritten.any())
        lines.append(
            f'<tr><td>{forced.confidence:.2f}</td><td><div dir="auto">{" ".join(words)}</div>'
            f"<small>{escape(recording.name)}{note}</small></td></tr>"
        )
    return "".join(lines) + "</table>"


def _curves(history: list[Pass]) -> Figure:
    """A panel for each stage, since each has its own loss."""
    stages = [
        (stage, list(points))
        for stage, points in itertools.groupby(history, lambda point: point.stage)
    ]
    figure = Figure((10, 3), layout="constrained")
    titles = {
        "rbm": "RBMs: reconstruction error",
        "growth": "Growth, a layer at a time",
        "fine-tuning": "Fine-tuning",
    }
    for index, (stage, points) in enumerate(stages, 1):
        axes = figure.add_subplot(
            1, len(stages), index, title=titles[stage], xlabel="pass", ylabel="loss per step"
        )
        axes.plot(range(1, len(points) + 1), [point.loss for point in points], ".-")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.margins(0.08)
        for number, (before, point) in enumerate(itertools.pairwise([None, *points]), 1):
            if (
                point
                and stage != "fine-tuning"
                and (not before or before.hidden_layers != point.hidden_layers)
            ):
                axes.axvline(number - 0.5, color="0.85", zorder=0)
                axes.text(
                    number - 0.45,
                    0.98,
                    f"layer {point.hidden_layers}",
                    rotation=90,
                    va="top",
                    color="0.4",
                    size=8,
                    transform=axes.get_xaxis_transform(),
                )
    return figure


def _spectrogram(recording: Recording, forced: ForcedAlignment, phones: Sequence[str]) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    picture, *tiers = figure.subplots(3, sharex=True, height_ratios=(6, 1, 1))
    edges = forced.alignment.edges
    first = max(int(edges[np.argmax(forced.words >= 0)]) - 20, 0)
    frames = np.asarray(recording.frames[first : first + _SHOWN_FRAMES])
    start, end = first / FRAMES_PER_SECOND, (first + len(frames)) / FRAMES_PER_SECOND
    extent = start, end, 0, frames.shape[1]
    picture.imshow(
        frames.T,
        "Greys",
        aspect="auto",
        origin="lower",
        extent=extent,
        vmin=np.percentile(frames, 10),
    )
    picture.set(ylabel="mel band")
    spoken = np.flatnonzero(forced.words >= 0).tolist()
    by_word = [list(run) for _, run in itertools.groupby(spoken, forced.words.__getitem__)]
    labels = (
        [(at, at, phones[forced.alignment.phones[at] >> PLACE_BITS]) for at in spoken],
        [(run[0], run[-1], recording.words[forced.words[run[0]]]) for run in by_word],
    )
    for axes, tier, size in zip(tiers, labels, (7, 9), strict=True):
        axes.set(yticks=[], xlim=(start, end))
        for low, high, text in tier:
            if (times := edges[[low, high + 1]] / FRAMES_PER_SECOND)[1] <= end:
                axes.vlines(times, 0, 1, "0.6", linewidth=0.5)
                axes.text(
                    times.mean(), 0.5, text, ha="center", va="center", size=size, parse_math=False
                )
    tiers[-1].set(xlabel="seconds")
    return figure


def _image(figure: Figure, description: str) -> str:
    """Text is left for the browser to draw, since it has fonts for every script."""
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        figure.savefig(data := io.BytesIO(), format="svg", metadata={"Date": None})
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'
