import numpy as np
import pytest

from senone.alignment.edges import widen_pauses
from senone.hmm.alignment import Alignment
from senone.hmm.phones import SILENCE
from senone.hmm.topology import THREE_STATE


def alignment_of(phones, edges):
    return Alignment(np.array(phones), np.array(edges[:-1])[:, None] + np.arange(3), edges[-1])


def test_a_word_that_has_spread_into_its_pauses_is_cut_back_to_its_sound():
    frames = np.random.default_rng(0).integers(990, 1010, (100, 40))
    frames[30:70] += 1500
    widened = widen_pauses(alignment_of([SILENCE, 6, 9, SILENCE], [0, 21, 50, 80, 100]), frames)
    assert widened.edges.tolist() == [0, 30, 50, 70, 100]


@pytest.mark.parametrize("seed", range(50))
def test_only_pauses_grow_and_every_state_keeps_a_frame(seed):
    rng = np.random.default_rng(seed)
    phones = np.where(rng.random(12) < 0.4, SILENCE, 7)
    before = alignment_of(phones, np.r_[0, rng.integers(3, 12, 12).cumsum()])
    after = widen_pauses(
        before, rng.integers(0, 500, (before.frames, 40)) * rng.integers(1, 9, (before.frames, 1))
    )
    growth = np.diff(after.edges) - np.diff(before.edges)
    assert (growth * np.where(phones == SILENCE, 1, -1) >= 0).all()
    assert after.part_lengths(THREE_STATE, 1).min() >= 1
