"""Finds the utterances whose transcripts are wrong, without losing those that are only hard.

A hard recording fits any words badly, so a transcript is judged against its own phones in another
order. And a network soon learns wrong transcripts by heart, so those in doubt are set aside for
some passes and then judged again, by a network that has learnt more and has forgotten them.
"""

from collections.abc import Sequence

import numpy as np

from senone.alignment.forced import relative_costs
from senone.base.arrays import Bools, Floats
from senone.corpus.validation import Skips
from senone.graph.transcript import backwards
from senone.model.model import Model
from senone.training.data.dataset import Recording, recordings_of
from senone.training.data.split import Split
from senone.training.distributed import Workers
from senone.training.supervision.acoustic_model import AcousticModel

# Of the passes, that are left when the transcripts are first checked, and when they are judged.
SUSPECTING_SHARE, JUDGING_SHARE = 0.85, 0.6
LEAST_PASSES_TO_SUSPECT = 3  # A shorter run learns nothing by heart, and can spare no speech.
_LEAST_CHECKED = 20
_SUSPECT, _MOST_SUSPECTS = 0.2, 0.3
# A wrong transcript is most of the way from a hard one to chance, and clear of it in any case.
_HARD_QUANTILE, _WRONG, _LEAST_MARGIN = 0.8, 0.6, 0.2
_SURE = 0.15  # If even hard utterances fit this well, single words can be judged.
_POOR_FIT, _BAD_FIT = 0.4, 0.03


def set_aside_suspects(split: Split, model: Model, workers: Workers) -> Split:
    if len(split.aligned) < _LEAST_CHECKED:
        return split
    ratios = _cost_ratios(recordings_of(split.aligned), AcousticModel(model), workers)
    usual = np.median(ratios)
    limit = max(usual + _SUSPECT * (1 - usual), np.quantile(ratios, 1 - _MOST_SUSPECTS))
    return split._replace(mistranscribed=frozenset(np.flatnonzero(ratios > limit).tolist()))


def drop_mistranscribed(split: Split, model: Model, skips: Skips, workers: Workers) -> Split:
    """Judges every utterance afresh, so suspects that now fit are taken back."""
    if len(split.aligned) < _LEAST_CHECKED:
        return split
    recordings, acoustic_model = recordings_of(split.aligned), AcousticModel(model)
    ratios = _cost_ratios(recordings, acoustic_model, workers)
    hard = float(np.quantile(ratios, _HARD_QUANTILE))
    is_wrong = ratios > hard + max(_WRONG * (1 - hard), _LEAST_MARGIN)
    if hard < _SURE:
        is_wrong |= _has_wrong_word(recordings, acoustic_model, workers)
    wrong = np.flatnonzero(is_wrong).tolist()
    for recording in split.recordings(wrong):
        skips.add("that seem to be mistranscribed (`senone align` shows where)", recording.name)
    skips.warn()
    return split._replace(mistranscribed=frozenset(wrong))


def _cost_ratios(recordings: Sequence[Recording], model: AcousticModel, workers: Workers) -> Floats:
    """Near 0 where the transcript fits, and near 1 where it fits no better than backwards."""

    def cost_ratio(recording: Recording) -> float:
        if not recording.words:
            return 0
        scores = list(model.scores(recording))
        by_chance = model.cost(backwards(recording.variants), scores)
        return model.cost(recording.variants, scores) / max(by_chance, 1e-9)

    return np.array(workers.map(cost_ratio, recordings, "Checking"), float)


def _has_wrong_word(
    recordings: Sequence[Recording], model: AcousticModel, workers: Workers
) -> Bools:
    """Or a missing one. It fits badly, or poorly and past Tukey's outer fence."""

    def confidence(recording: Recording) -> float:
        forced = model.align(recording)
        return 0 if forced.unwritten.any() else forced.confidence

    costs = relative_costs(np.array(workers.map(confidence, recordings, "Checking words")))
    low, high = np.percentile(costs, (25, 75))
    fence = np.clip(high + 3 * (high - low), *relative_costs(np.array([_POOR_FIT, _BAD_FIT])))
    return costs > float(fence)
