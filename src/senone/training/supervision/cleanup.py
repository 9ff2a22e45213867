"""Finds the utterances whose transcripts are wrong."""

import logging

import numpy as np

from senone.alignment.forced import relative_costs
from senone.corpus.validation import Skips
from senone.model.model import Model
from senone.training.data.dataset import Recording, recordings_of
from senone.training.data.split import Split
from senone.training.distributed import Workers
from senone.training.supervision.acoustic_model import AcousticModel

_log = logging.getLogger(__name__)

CHECKING_SHARE = 0.85  # Of the passes, that are left when the transcripts are checked.
_LEAST_CHECKED = 20
_POOR_FIT, _BAD_FIT = 0.4, 0.03
_MOST_SUSPECTS = 0.25


def find_mistranscribed(split: Split, model: Model, skips: Skips, workers: Workers) -> Split:
    """`model` should know the sounds, but not yet have learnt the mistakes by heart."""
    recordings = recordings_of(split.aligned)
    if len(recordings) < _LEAST_CHECKED:
        return split
    acoustic_model = AcousticModel(model)

    def confidence(recording: Recording) -> float:
        forced = acoustic_model.align(recording)
        return 0 if forced.unwritten.any() else forced.confidence

    suspects = _outliers(workers.map(confidence, recordings, "Checking"))
    if len(suspects) > _MOST_SUSPECTS * len(recordings):  # The fault is as likely the network's.
        _log.info("The network is still too weak to check the transcripts.")
        return split
    for index in suspects:
        skips.add(
            "that seem to be mistranscribed (`senone align` shows where)", recordings[index].name
        )
    skips.warn()
    return split._replace(mistranscribed=frozenset(suspects))


def _outliers(confidences: list[float]) -> list[int]:
    """Those that fit badly, or poorly and far worse than the rest: past Tukey's outer fence."""
    costs = relative_costs(np.array(confidences))
    low, high = np.percentile(costs, (25, 75))
    fence = np.clip(high + 3 * (high - low), *relative_costs(np.array([_POOR_FIT, _BAD_FIT])))
    return [int(index) for index in np.flatnonzero(costs > fence)]
