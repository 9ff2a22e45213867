"""Keeps some speech out of training, to choose the decoder's weights and to measure errors."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace

from senone.arrays import Ints
from senone.decoder import Decoder, Language
from senone.features import FrontEnd, Normalizer
from senone.model import Decoding, HeldOut
from senone.network import Network, NetworkStream, PackedNetwork
from senone.progress import Track
from senone.scoring import Score, score
from senone.training.dataset import Recording, seconds_of
from senone.training.examples import stack_frames
from senone.training.network import FloatNetwork

_LEAST_SPEAKERS = 5
_LEAST_UTTERANCES = 20
_MOST_SECONDS = 20 * 60
_LM_WEIGHT_FACTORS = (0.7, 0.85, 1.0, 1.2, 1.45)
_PENALTY_CHANGES = (-1.0, 0.0, 1.0, 2.0)


def hold_out(
    recordings: Sequence[Recording], share: float, rng: np.random.Generator
) -> tuple[list[int], int]:
    """The indices to hold out, and how many speakers they are: 0 if they are not whole speakers."""
    if not share or len(recordings) < _LEAST_UTTERANCES:
        return [], 0
    wanted = min(share * seconds_of(recordings), _MOST_SECONDS * share / 0.1)
    by_speaker = defaultdict(list)
    for index, recording in enumerate(recordings):
        by_speaker[recording.speaker].append(index)

    def draw(groups: list[list[int]]) -> list[list[int]]:
        chosen, seconds = [], 0.0
        for group in (groups[index] for index in rng.permutation(len(groups))):
            length = seconds_of(recordings[index] for index in group)
            if seconds < wanted and seconds + length <= 2 * wanted:
                chosen.append(group)
                seconds += length
        return chosen

    named = [group for speaker, group in by_speaker.items() if speaker is not None]
    speakers = draw(named) if len(named) >= _LEAST_SPEAKERS else []
    groups = speakers or draw([[index] for index in range(len(recordings))])
    held = sorted(itertools.chain(*groups))
    return (held, len(speakers)) if any(recordings[index].words for index in held) else ([], 0)


class Evaluation:
    """Decodes recordings with a network, or with its float twin."""

    def __init__(
        self, recordings: Sequence[Recording], front_end: FrontEnd, language: Language
    ) -> None:
        self._features = [Normalizer(front_end.shape).push(r.frames) for r in recordings]
        self._texts = [" ".join(recording.words) for recording in recordings]
        self._language = language

    def tune(
        self, integer: Network, twin: FloatNetwork, start: Decoding, speakers: int, track: Track
    ) -> tuple[Decoding, HeldOut]:
        """Choose the LM weight and word penalty for the integer network, on a grid about `start`."""
        scores = self.integer_scores(integer)
        grid = [
            replace(start, lm_weight=round(start.lm_weight * f, 3), word_penalty=start.word_penalty + p)
            for f, p in itertools.product(_LM_WEIGHT_FACTORS, _PENALTY_CHANGES)
        ]
        results = [self.score(scores, integer, one) for one in track(grid, "Tuning", len(grid))]
        errors = np.reshape([result.word_errors for result in results], (len(_LM_WEIGHT_FACTORS), -1))
        import logging; logging.getLogger(__name__).debug("%s", errors)
        best = _steadiest_minimum(errors)
        float_score = self.score(self.float_scores(twin, integer), integer, grid[best])
        wers = round(float_score.wer, 2), round(results[best].wer, 2)
        return grid[best], HeldOut(speakers, float_score.words, *wers)

    def integer_scores(self, network: Network) -> list[Ints]:
        stream = NetworkStream(PackedNetwork(network))
        return [np.concatenate((stream.push(own), stream.finish())) for own in self._features]

    @torch.no_grad()
    def float_scores(self, twin: FloatNetwork, integer: Network) -> list[Ints]:
        """In the units of the integer network's scores."""
        twin.eval()
        scores = []
        for own in self._features:
            steps = stack_frames(own, integer.stride, -(-len(own) // integer.stride))
            inputs = torch.tensor(steps[None]).to(twin.mean)
            nats, _ = twin(inputs, torch.ones_like(inputs[:, :, 0]))
            scores.append((nats[0] / integer.nats_per_score).round().int().cpu().numpy())
        return scores

    def score(self, scores: Sequence[Ints], network: Network, decoding: Decoding) -> Score:
        decoder = Decoder(self._language, decoding, network.nats_per_score, network.stride)
        search = decoder.search()
        heard = []
        for own in scores:
            search.start()
            search.advance(own)
            heard.append(decoder.read(search.finish()).text)
        return score(zip(self._texts, heard, strict=True))


def _steadiest_minimum(errors: Ints) -> int:
    """The flat index of the best cell. A few errors either way are noise, so each cell is averaged
    with its neighbours, and must gain a little to draw the choice away from the starting point."""
    padded = np.pad(errors, 1, mode="edge")
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    rows, columns = np.indices(errors.shape)
    distance = np.hypot(rows - _LM_WEIGHT_FACTORS.index(1), columns - _PENALTY_CHANGES.index(0))
    return int(np.argmin(errors / 2 + around / 8 + 0.5 * distance))
