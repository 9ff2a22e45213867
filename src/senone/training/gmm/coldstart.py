"""Cuts up long recordings when there is no model yet, and no short utterance to train one on.

Spreading a transcript evenly puts its words seconds from where they are said, which is too far for
Viterbi training. Baum-Welch weighs every nearby position instead, and one Gaussian for each phone
sharpens from there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.jit import kernel
from senone.base.progress import Track
from senone.features import FRAMES_PER_SECOND
from senone.graph.transcript import usual_phones
from senone.hmm.phones import SILENCE
from senone.training.data.dataset import Recording
from senone.training.data.segment import pieces
from senone.training.gmm.gmm import coefficients
from senone.training.gmm.mfcc import Cepstra, gaussians, is_loud, moments, variance_floor

_STRIDE = 3
_MOST_STEPS = 15 * 60 * FRAMES_PER_SECOND // _STRIDE
_BAND = 768  # States around the even spread: about half a minute of speech each way.
_ROUNDS = 15
_PAUSE_CHANCE, _PAUSE_STAYS = 0.15, 0.9
_FLOOR = -12.0


class _Excerpt:
    """The start of a recording, as a chain of phones with an optional pause before each word."""

    def __init__(self, recording: Recording, cepstra: Cepstra, steps: int) -> None:
        sayable = [at for at, entry in enumerate(recording.variants) if usual_phones(entry)]
        self.recording = recording = replace(
            recording,
            words=[recording.words[at] for at in sayable],
            variants=[recording.variants[at] for at in sayable],
        )
        features = cepstra(recording)[_STRIDE // 2 :: _STRIDE]
        loud = is_loud(features)
        words = [(SILENCE, *usual_phones(entry)) for entry in recording.variants]
        self.phones = np.array([*(phone for word in words for phone in word), SILENCE])
        spread = loud.cumsum() / loud.sum() * len(self.phones)
        self.lows = np.maximum(spread[:steps].astype(np.int64) - _BAND // 2, 0)
        self.moves = min((self.phones != SILENCE).sum() / loud.sum(), 0.9)
        self.rows, self.loud = moments(features[:steps]), loud[:steps]
        self.states = np.zeros(len(self.lows), np.int64)

    def expect(self, likelihoods: Floats) -> Floats:
        shares = np.zeros(likelihoods.shape, np.float32)
        _forward_backward(likelihoods, self.phones, self.lows, self.moves, shares, self.states)
        return shares

    def pieces(self) -> list[Recording]:
        states = np.maximum.accumulate(self.states)
        pauses = np.flatnonzero(self.phones == SILENCE)
        starts, ends = np.searchsorted(states, pauses[:-1] + 1), np.searchsorted(states, pauses[1:])
        numbers = np.flatnonzero((ends > 0) & (ends < len(states)))
        frames = starts[numbers] * _STRIDE, ends[numbers] * _STRIDE
        return list(pieces(self.recording, numbers, *frames, np.zeros(0, int)))


def rough_pieces(
    recordings: Sequence[Recording], phone_count: int, cepstra: Cepstra, track: Track
) -> list[Recording]:
    """Utterances from the first minutes of some of the recordings."""
    chosen = recordings[:: len(recordings) // 10 + 1]
    excerpts = [_Excerpt(recording, cepstra, _MOST_STEPS // len(chosen)) for recording in chosen]
    overall = sum(excerpt.rows.sum(axis=0, dtype=np.float64) for excerpt in excerpts)
    floor = variance_floor(np.asarray(overall), 0.05)
    sums = np.tile(
        sum(excerpt.rows[excerpt.loud].sum(axis=0) for excerpt in excerpts), (phone_count, 1)
    )
    sums[SILENCE] = sum(excerpt.rows[~excerpt.loud].sum(axis=0) for excerpt in excerpts)
    for _ in track(range(_ROUNDS), "Cold start", _ROUNDS):
        _, means, variances = gaussians(sums + overall / np.asarray(overall)[0], floor)
        weights = coefficients(np.ones(phone_count), means, variances).astype(np.float32)
        sums = np.zeros(sums.shape)
        for excerpt in excerpts:
            logs = 0.3 * (excerpt.rows @ weights.T)
            likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _FLOOR))
            sums += excerpt.expect(likelihoods).T @ excerpt.rows
    return [piece for excerpt in excerpts for piece in excerpt.pieces()]


@kernel
def _forward_backward(
    likelihoods: Floats, phones: Ints, lows: Ints, moves: float, shares: Floats, best: Ints
) -> None:
    """At step t only the _BAND states from lows[t] are possible. A path may end in any state."""
    steps, count = len(likelihoods), len(phones)
    stay, step_on, skip = np.zeros(count + 2), np.zeros(count + 2), np.zeros(count + 2)
    for state in range(count):  # The odds of coming from this state and the two before it.
        if phones[state] == SILENCE:
            stay[state], step_on[state] = _PAUSE_STAYS, moves * _PAUSE_CHANCE
        elif phones[state - 1] == SILENCE:
            stay[state], step_on[state] = 1 - moves, 1 - _PAUSE_STAYS
            skip[state] = moves * (1 - _PAUSE_CHANCE)
        else:
            stay[state], step_on[state] = 1 - moves, moves
    forward = np.zeros((steps, _BAND), np.float32)
    now = np.zeros(count + 2)  # State s is at s + 2.
    now[2 : 2 + _BAND // 2] = 1e-3
    now[2] = 1
    for t in range(steps):
        low, high, total = lows[t], min(lows[t] + _BAND, count), 0.0
        for s in range(high - 1, low - 1, -1):
            mass = now[s + 2] * stay[s] + now[s + 1] * step_on[s] + now[s] * skip[s]
            now[s + 2] = mass * likelihoods[t, phones[s]] + 1e-30
            total += now[s + 2]
        now[low] = now[low + 1] = 0
        for s in range(low, high):
            now[s + 2] /= total
            forward[t, s - low] = now[s + 2]
    now[:] = 0  # State s is now at s.
    now[lows[-1] : lows[-1] + _BAND] = 1
    for t in range(steps - 1, -1, -1):
        low, high, total, most, joint = lows[t], min(lows[t] + _BAND, count), 0.0, -1.0, 1e-300
        for s in range(low, high):
            joint += forward[t, s - low] * now[s]
        for s in range(low, high):
            share = forward[t, s - low] * now[s] / joint
            shares[t, phones[s]] += share
            if share > most:
                most, best[t] = share, s
            now[s] *= likelihoods[t, phones[s]]
            total += now[s]
        now[high : high + 2] = 0
        for s in range(lows[max(t - 1, 0)], high):
            mass = now[s] * stay[s] + now[s + 1] * step_on[s + 1] + now[s + 2] * skip[s + 2]
            now[s] = mass / total + 1e-30
