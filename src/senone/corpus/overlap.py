"""Keeps transcribed speech out of the audio that is added to it, where it could not be held out."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from senone.audio.clips import Clip
from senone.corpus.records import Utterance

_LEAST_SECONDS = 0.5


def without(
    utterances: Sequence[Utterance], transcribed: Sequence[Utterance]
) -> Iterator[Utterance]:
    """An utterance with text is dropped if it overlaps; one without is cut down to the rest."""
    taken = defaultdict(list)
    for utterance in transcribed if utterances else ():
        if utterance.text is not None:
            taken[os.path.realpath(utterance.clip.path)].append(utterance.clip)
    for utterance in utterances:
        start, end = _span(utterance.clip)
        clips, channel = (
            taken.get(os.path.realpath(utterance.clip.path), ()),
            utterance.clip.channel,
        )
        spans = [_span(c) for c in clips if None in (c.channel, channel) or c.channel == channel]
        if not (overlaps := sorted((a, b) for a, b in spans if min(b, end) - max(a, start) > 0.01)):
            yield utterance
        elif not utterance.machine:
            end = min(end, start + utterance.clip.measure()[1])
            for first, last in [*overlaps, (end, end)]:
                if first - start >= _LEAST_SECONDS:
                    yield replace(
                        utterance,
                        clip=replace(utterance.clip, offset=start, duration=first - start),
                    )
                start = max(start, last)


def _span(clip: Clip) -> tuple[float, float]:
    return clip.offset, math.inf if clip.duration is None else clip.offset + clip.duration
