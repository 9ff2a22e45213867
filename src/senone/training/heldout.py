"""Keeps some speech out of training, to choose the decoder's weights and to measure errors."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from senone.arrays import Bools, Floats, Ints
from senone.confidence import calibrate
from senone.decoder import Decoder
from senone.features import FRAMES_PER_SECOND, FrontEnd, Normalizer
from senone.language import Language
from senone.model import Decoding, HeldOut
from senone.network import Network, NetworkStream, pack
from senone.scoring import Score, right_words, score
from senone.search import Path
from senone.text import fold
from senone.training.dataset import Recording, seconds_of
from senone.training.network import FloatNetwork
from senone.training.recipe import Recipe
from senone.training.team import ALONE, Team

_LEAST_SPEAKERS = 5
_LEAST_UTTERANCES = 20
_LEAST_SHARED = 0.3
_MOST_SECONDS = 20 * 60
_BEAM = 13.0
_WORD_PENALTY = 0.5
_LM_WEIGHT_STEP = 1.2
_MOVES = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1))
_MOST_MOVES = 5
_DOUBT = 0.25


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

    everyone = Counter(fold(word) for recording in recordings for word in recording.words)

    def is_dispensable(group: list[int]) -> bool:
        """Folders are sometimes one to a word, and then no one else says what one holds."""
        own = Counter(fold(word) for index in group for word in recordings[index].words)
        shared = sum(count for word, count in own.items() if everyone[word] > count)
        return shared >= _LEAST_SHARED * own.total()

    named = [own for who, own in by_speaker.items() if who is not None and is_dispensable(own)]
    speakers = draw(named) if len(named) >= _LEAST_SPEAKERS else []
    groups = speakers or draw([[index] for index in range(len(recordings))])
    held = sorted(itertools.chain(*groups))
    return (held, len(speakers)) if any(recordings[index].words for index in held) else ([], 0)


def untuned_decoding(recipe: Recipe, pause_probability: float) -> Decoding:
    if recipe.finetune.objective == "mmi":
        lm_weight = 1.4 + 0.2 * float(recipe.finetune.boost)
    else:  # It counts each step as independent evidence, which the LM weight makes up for.
        lm_weight = 7 / recipe.network.stride
    return Decoding(round(lm_weight, 2), _WORD_PENALTY, _BEAM, pause_probability)


class Evaluation:
    """Decodes recordings with a network, or with its float twin."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        front_end: FrontEnd,
        language: Language,
        team: Team = ALONE,
    ) -> None:
        self.features = [Normalizer(front_end.shape).push(r.frames) for r in recordings]
        self._texts = [" ".join(recording.words) for recording in recordings]
        self._language = language
        self._team = team

    def tune(
        self, integer: Network, twin: FloatNetwork | None, start: Decoding, speakers: int
    ) -> tuple[Decoding, HeldOut]:
        """Choose the LM weight and word penalty by descent on a grid, and calibrate confidences."""
        scores = self.integer_scores(integer)
        results: dict[tuple[int, int], Score] = {}

        def decoding_at(cell: tuple[int, int]) -> Decoding:
            weight = round(start.lm_weight * _LM_WEIGHT_STEP ** cell[0], 2)
            return replace(start, lm_weight=weight, word_penalty=start.word_penalty + cell[1])

        def badness(cell: tuple[int, int]) -> float:
            if cell not in results:
                results[cell] = self.score(scores, integer, decoding_at(cell))
            # A few errors either way are noise, so leaving the start must gain more than that.
            errors = results[cell].word_errors
            return errors + _DOUBT * math.sqrt(errors + 1) * math.hypot(*cell)

        best = (0, 0)
        for _ in self._team.track(range(_MOST_MOVES), "Tuning", _MOST_MOVES):
            best = min(((best[0] + a, best[1] + b) for a, b in _MOVES), key=badness)
        decoding = decoding_at(best)
        decoding = replace(
            decoding, confidence=calibrate(*self.evidence(scores, integer, decoding))
        )
        floating = None
        if twin:
            floating = round(self.score(self.float_scores(twin, integer), integer, decoding).wer, 2)
        return decoding, HeldOut(
            speakers, results[best].words, floating, round(results[best].wer, 2)
        )

    def integer_scores(self, network: Network) -> list[Ints]:
        return list(map(NetworkStream(pack(network)).whole, self.features))

    def float_scores(self, twin: FloatNetwork, integer: Network) -> list[Ints]:
        """In the units of the integer network's scores."""
        scaled = (twin.scores(own) / integer.nats_per_score for own in self.features)
        return [np.rint(own).astype(np.int32) for own in scaled]

    def score(self, scores: Sequence[Ints], network: Network, decoding: Decoding) -> Score:
        decoder, paths = self._decode(scores, network, decoding)
        return score(zip(self._texts, (decoder.read(path).text for path in paths), strict=True))

    def evidence(
        self, scores: Sequence[Ints], network: Network, decoding: Decoding
    ) -> tuple[Floats, Bools]:
        """What the search saw of each recognised word, and whether the word is right."""
        decoder, paths = self._decode(scores, network, decoding)
        right = [
            right_words(text.split(), [word.word for word in decoder.read(path).words])
            for text, path in zip(self._texts, paths, strict=True)
        ]
        return np.concatenate([*map(decoder.evidence, paths)]), np.concatenate(right).astype(bool)

    def _decode(
        self, scores: Sequence[Ints], network: Network, decoding: Decoding
    ) -> tuple[Decoder, list[Path]]:
        step_seconds = network.stride / FRAMES_PER_SECOND
        decoder = Decoder(self._language, decoding, network.nats_per_score, step_seconds)

        def best_path(own: Ints) -> Path:
            search = decoder.search()
            search.advance(own)
            return search.finish()

        return decoder, self._team.map(best_path, scores)
