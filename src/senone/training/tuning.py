"""Sets how a model's scores are read: the decoder's weights, confidences and the impostor cost."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from senone.base.arrays import Bools, Floats, Ints
from senone.decoding.decoder import Decoder
from senone.decoding.endpoint import DEFAULT_PAUSE, Endpointing
from senone.graph.compile import DecodingGraph
from senone.graph.transcript import backwards
from senone.model.model import Decoding, HeldOut, Leeway, Model
from senone.scoring.wer import Score, right_words, score
from senone.search import Path
from senone.search.confidence import calibrate
from senone.training.data.dataset import Recording
from senone.training.data.split import Split
from senone.training.distributed import Workers
from senone.training.nnet.network import FloatNetwork
from senone.training.recipe import Recipe
from senone.training.supervision.acoustic_model import AcousticModel

_BEAM = 13.0
_WORD_PENALTY = 0.5
# A word that was never said is squeezed into few steps, so it is the spare that lets it pass.
_LEEWAY = Leeway(
    speech_spare=6.0,
    sentence_rate=38.0,
    word_rate=70.0,
    word_spare=3.0,
    pause_rate=10.0,
    pause_spare=30.0,
)
_LM_WEIGHT_STEP = 1.2
_MOVES = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1))
_MOST_MOVES = 5
_DOUBT = 0.25
_IMPOSTOR_RECORDINGS = 40


def untuned_decoding(recipe: Recipe, pause_probability: float) -> Decoding:
    if recipe.finetune.objective == "mmi":
        lm_weight = 1.4 + 0.2 * float(recipe.finetune.boost)
    else:  # It counts each step as independent evidence, which the LM weight makes up for.
        lm_weight = 7 / recipe.network.stride
    return Decoding(round(lm_weight, 2), _WORD_PENALTY, _BEAM, pause_probability, leeway=_LEEWAY)


def tune(
    model: Model,
    graph: DecodingGraph,
    split: Split,
    workers: Workers,
    twin: FloatNetwork | None = None,
) -> Model:
    """Choose the LM weight and word penalty, calibrate confidences, and record the held-out WER."""
    recordings = split.recordings(split.held_out)
    evaluation = Evaluation(recordings, model, graph, workers)
    decoding, result = _descend(evaluation, model.decoding, workers)
    decoding = replace(decoding, confidence=calibrate(*evaluation.evidence(decoding)))
    float_wer = None
    if twin:
        float_wer = round(
            Evaluation(recordings, model, graph, workers, twin).score(decoding).wer, 2
        )
    held_out = HeldOut(
        speakers=split.held_out_speakers,
        words=result.words,
        float_wer=float_wer,
        integer_wer=round(result.wer, 2),
    )
    return dataclasses.replace(model, decoding=decoding).measured(held_out)


class Evaluation:
    """Scores recordings once, by `model` or its float `twin`, to decode them with any weights."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        model: Model,
        graph: DecodingGraph,
        workers: Workers,
        twin: FloatNetwork | None = None,
    ) -> None:
        self._model, self._graph, self._workers = model, graph, workers
        self._texts = [" ".join(recording.words) for recording in recordings]
        if twin:
            self._scores = [[_twin_scores(twin, model, recording)] for recording in recordings]
        else:
            self._scores = [*map(list, map(AcousticModel(model).scores, recordings))]

    def score(self, decoding: Decoding) -> Score:
        decoder, paths = self._decode(decoding)
        return score(zip(self._texts, (decoder.read(path).text for path in paths), strict=True))

    def evidence(self, decoding: Decoding) -> tuple[Floats, Bools]:
        """What the search saw of each recognised word, and whether the word is right."""
        decoder, paths = self._decode(decoding)
        right = [
            right_words(text.split(), [word.word for word in decoder.read(path).words])
            for text, path in zip(self._texts, paths, strict=True)
        ]
        return np.concatenate([*map(decoder.evidence, paths)]), np.concatenate(right).astype(bool)

    def _decode(self, decoding: Decoding) -> tuple[Decoder, list[Path]]:
        decoder = Decoder.of(dataclasses.replace(self._model, decoding=decoding), self._graph)
        return decoder, self._workers.map(decoder.best_path, self._scores)


def _twin_scores(twin: FloatNetwork, model: Model, recording: Recording) -> Ints:
    """In the units of the integer network's scores."""
    nats = twin.scores(model.front_end.normalizer().push(recording.read_frames()))
    scores: Ints = np.rint(nats / model.network.nats_per_score).astype(np.int32)
    return scores


def _descend(evaluation: Evaluation, start: Decoding, workers: Workers) -> tuple[Decoding, Score]:
    """On a grid of LM weights and word penalties."""
    results: dict[tuple[int, int], Score] = {}

    def decoding_at(cell: tuple[int, int]) -> Decoding:
        weight = round(start.lm_weight * _LM_WEIGHT_STEP ** cell[0], 2)
        return replace(start, lm_weight=weight, word_penalty=start.word_penalty + cell[1])

    def badness(cell: tuple[int, int]) -> float:
        if cell not in results:
            results[cell] = evaluation.score(decoding_at(cell))
        # A few errors either way are noise, so leaving the start must gain more than that.
        errors = results[cell].word_errors
        return errors + _DOUBT * math.sqrt(errors + 1) * math.hypot(*cell)

    best = (0, 0)
    for _ in workers.track(range(_MOST_MOVES), "Tuning", _MOST_MOVES):
        best = min(((best[0] + a, best[1] + b) for a, b in _MOVES), key=badness)
    return decoding_at(best), results[best]


def with_impostor_cost(model: Model, recordings: Sequence[Recording]) -> Model:
    """Measure `Decoding.impostor_cost`. The wrong words are the right ones backwards."""
    acoustic_model = AcousticModel(model)
    endpointing = Endpointing.of(model, DEFAULT_PAUSE)._replace(lead=0)
    spoken = [recording for recording in recordings if recording.words]
    cost, steps = 0.0, 0
    for recording in spoken[:: len(spoken) // _IMPOSTOR_RECORDINGS + 1]:
        blocks = list(acoustic_model.scores(recording))
        cost += acoustic_model.cost(backwards(recording.variants), blocks)
        steps += sum(int(endpointing.is_speech(scores).sum()) for scores in blocks)
    rate = round(min(max(cost / max(steps, 1) / model.step_seconds, 1), 1e5), 1)
    return dataclasses.replace(model, decoding=replace(model.decoding, impostor_cost=rate))
