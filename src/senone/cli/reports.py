"""Results as text for people to read."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from senone import Model, Score
    from senone.exporting import Footprint

_CONFUSIONS = 10


def score_text(score: Score) -> str:
    lines = []
    if intents := score.intents:
        lines += [
            f"{name} {count / intents.utterances:.2%} ({count:,} of {intents.utterances:,}: {rule})"
            for name, count, rule in (
                ("Accepted", intents.accepted, "the intent and every labelled slot are right"),
                ("Exact", intents.exact, "and there is no other slot"),
            )
        ]
        lines.append(
            f"Wrongly rejected {intents.rejected:,}, wrongly accepted {intents.false_accepts:,}"
        )
    if not score.utterances:
        return "\n".join(lines)
    lines += [
        f"WER {score.wer:.2f}% ({score.word_errors:,} errors in {score.words:,} words: "
        f"{score.substitutions:,} substituted, {score.deletions:,} deleted, "
        f"{score.insertions:,} inserted)",
        f"CER {score.cer:.2f}% ({score.character_errors:,} errors in {score.characters:,} "
        f"characters)",
    ]
    if score.confusions:
        lines.append("Commonest confusions (said -> heard):")
    for said, heard, times in score.confusions[:_CONFUSIONS]:
        lines.append(f"{times:6,}  {said or '(nothing)'} -> {heard or '(nothing)'}")
    return "\n".join(lines)


def score_object(score: Score) -> dict[str, Any]:
    confusions = [confusion._asdict() for confusion in score.confusions[:_CONFUSIONS]]
    rates = {"wer": round(score.wer, 2), "cer": round(score.cer, 2)}
    result: dict[str, Any] = rates | vars(score) | {"confusions": confusions}
    del result["intents"]
    result = result if score.utterances else {}
    if intents := score.intents:
        result["intents"] = intents._asdict()
        for name, count in (("acceptance", intents.accepted), ("exact_match", intents.exact)):
            result[name] = round(100 * count / intents.utterances, 2)
    return result


def footprint_text(footprint: Footprint, folder: Path) -> str:
    lines = (
        f"flash  {footprint.flash / 1024:,.0f} KB, code included",
        f"RAM    {footprint.ram / 1024:,.0f} KB, stack included",
        f"work   for each second of speech, 100 FFTs and {footprint.additions / 1e6:.1f} million "
        f"additions of weights, not {footprint.multiplications / 1e6:.1f} million multiplies",
        f"sums   at most {footprint.largest_sum:,} for any input, so none can overflow",
        f"Wrote {folder}. To try it: make -C {folder} && {folder / 'recognize'} FILE.wav",
    )
    return "\n".join(lines)


def model_text(model: Model, path: Path) -> str:
    from senone.model.file import format_version
    from senone.network import INSTRUCTIONS

    network, source, decoding = model.network, model.provenance, model.decoding
    words = len(model.lexicon.entries)
    stored = {
        "pow2": f"as powers of two up to 2^{network.levels.k}",
        "linear": "as 8-bit integers",
        "float": "as floats",
    }
    rows = {
        "file": f"{path}, {path.stat().st_size:,} bytes, format version {format_version(path)}",
        "audio": f"{model.front_end.sample_rate} Hz, {network.bands} mel bands",
        "network": f"{'-'.join(map(str, network.widths))}, a step every {10 * network.stride} ms",
        "weights": f"{sum(layer.weights.size for layer in network.layers):,} in int8",
        "activations": f"{network.activation}, {stored[network.levels.scheme]}",
        "kernel": f"{INSTRUCTIONS.name if network.levels.vectorised else 'numpy'} on this machine",
        "units": f"{len(model.phones) - 1} {'phones' if words else 'letters'} and silence, "
        f"{model.tree.senone_count:,} senones",
        "lexicon": f"{words:,} words" if words else "none",
        "language model": f"{len(model.lm.orders)}-gram, {len(model.lm.vocabulary) - 2:,} words"
        + ", and others spelt out" * (model.lm.is_open and not words),
        "decoding": f"LM weight {decoding.lm_weight:g}, word penalty {decoding.word_penalty:g}, "
        f"beam {decoding.beam:g}",
        "trained on": f"{source.utterances:,} utterances, {source.seconds / 60:.1f} minutes, "
        f"{source.speakers:,} named speakers, seed {source.seed}"
        + f", and {source.machine_seconds / 60:.1f} minutes of machine labels"
        * bool(source.machine_seconds)
        + f", continuing a model of {source.earlier_seconds / 60:.1f} minutes"
        * bool(source.earlier_seconds),
        "language": model.language or "not named",
        "held out": str(source.held_out or "nothing"),
    }
    lines = [f"{name:<16}{value}" for name, value in rows.items()]
    lines += ["settings", *(f"  {key} = {value}" for key, value in source.settings.items())]
    return "\n".join(lines)
