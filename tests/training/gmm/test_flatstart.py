"""The GMMs and the tree, on made-up frames whose truth is known."""

import numpy as np
import pytest

from senone.features import LOG_ONE
from senone.hmm.alignment import Alignment
from senone.hmm.phones import PLACE_BITS, SILENCE, placed
from senone.hmm.topology import ONE_STATE, THREE_STATE
from senone.training.data.dataset import Recording
from senone.training.distributed import Workers
from senone.training.gmm.flatstart import align_corpus
from senone.training.gmm.gmm import Mixtures
from senone.training.gmm.mfcc import Cepstra
from senone.training.gmm.tree import grow_tree

WORDS = [[(1, 2)], [(3, 1, 4)], [(2, 5), (4, 5)], [(3,)], [(4, 2)]]


def test_a_flat_start_finds_planted_phones_pauses_and_variants():
    rng = np.random.default_rng(0)
    ripples = np.cos(np.outer(np.arange(1, 7), np.arange(40) + 0.5) * np.pi / 40)
    sounds = 12 + rng.normal(0, 0.7, (6, 6)) @ ripples
    sounds[SILENCE] = 6
    recordings, truths = [], []
    for _ in range(150):
        words = [WORDS[index] for index in rng.permutation(len(WORDS))[:3]]
        phones = [SILENCE]
        for variants in words:
            phones += [*variants[rng.integers(len(variants))], *[SILENCE] * (rng.random() < 0.3)]
        truths.append(np.repeat(phones, rng.integers(8, 20, len(phones))))
        frames = (sounds[truths[-1]] + rng.normal(0, 0.7, (len(truths[-1]), 40))) * LOG_ONE
        recordings.append(Recording("", None, [""] * 3, words, frames.astype(np.int16)))
    recordings.append(Recording("", None, [""] * 3, WORDS[:3], recordings[0].frames[:10]))
    *alignments, too_short = align_corpus(recordings, 6, Cepstra(recordings), rng, Workers())
    found = [
        (a.phones >> PLACE_BITS).repeat(a.part_lengths(THREE_STATE, 1).sum(1)) for a in alignments
    ]
    assert (np.concatenate(found) == np.concatenate(truths)).mean() > 0.85
    assert too_short is None


@pytest.mark.parametrize("topology", [ONE_STATE, THREE_STATE])
def test_the_tree_finds_a_class_of_phones_that_it_was_never_told_of(topology):
    """Phones 1 to 3 sound alike and colour a following 7. Phone 3 is never heard before it."""
    rng = np.random.default_rng(0)
    sounds = np.array([[-9, 0], [4, 4], [4.3, 4], [4, 4.3], [0, -4], [0.3, -4], [0, -4.3], [9, 0]])
    aligned = []
    for first in rng.choice([1, 2, 3, 4, 5, 6], 400):
        phones = [first] if first == 3 else [first, 7]
        means = sounds[phones] + np.array([[0, 0], [0, 3 * (first < 4)]])[: len(phones)]
        frames = means.repeat(6, axis=0) + rng.normal(size=(6 * len(phones), 2))
        starts = np.arange(0, len(frames), 2).reshape(-1, 3)
        aligned.append((frames, Alignment(np.array(placed(phones)), starts, len(frames))))
    parts = topology[-1].loop + 1
    tree = grow_tree(aligned, 8, topology, 3, senones=9 * parts)
    assert tree.senone_count == 9 * parts
    senones = tree.senones(np.arange(1, 7), np.full(6, placed([1, 7])[1]), np.zeros(6, int))
    assert (senones[:3] == senones[0]).all()
    assert (senones[3:] == senones[3]).all()
    assert (senones[0] != senones[3]).all()


def test_a_mixture_recovers_two_gaussians():
    rng = np.random.default_rng(0)
    frames = np.r_[rng.normal(-3, 1, (3000, 1)), rng.normal(4, 2, (1000, 1))].astype(np.float32)
    mixtures = None
    for _ in range(40):
        mixtures = Mixtures.estimate(frames, np.zeros(4000, int), 2, 2, mixtures)
    found = mixtures.log_likelihoods(np.array([[-3], [4]], np.float32), np.array([0, 1]))
    np.testing.assert_allclose(np.exp(found[:, 0]) * np.sqrt(2 * np.pi), [0.75, 0.25 / 2], rtol=0.1)
    assert np.isfinite(found[:, 1]).all()  # A senone with no frames.
