"""Machine labels: making them with a model, and keeping only the parts that can be trusted."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from senone.alignment.edges import widen_pauses
from senone.decoding.decoder import Decoder
from senone.decoding.graph_cache import graph_of
from senone.features import FRAMES_PER_SECOND
from senone.formats.transcript import Transcript
from senone.graph.compile import DecodingGraph
from senone.graph.transcript import Variants
from senone.lexicon.pronouncer import Pronouncer
from senone.model.model import Model
from senone.training.data.dataset import AlignedCorpus, Recording, recordings_of, seconds_of
from senone.training.data.segment import into_utterances
from senone.training.distributed import Workers
from senone.training.prepare import TrainingData
from senone.training.recipe import FilterSettings, Recipe
from senone.training.supervision.acoustic_model import AcousticModel

_log = logging.getLogger(__name__)

_LEAST_FITTING_SHARE = 0.5
_LEAST_FIT = 0.25


def round_count(data: TrainingData, recipe: Recipe) -> int:
    """Labels that were given do not change, so alone they need only one round."""
    return max(recipe.multitask.rounds * bool(data.untranscribed), bool(data.offered_seconds))


def pseudo_label(
    data: TrainingData,
    teacher: Model,
    graph: DecodingGraph | None,
    recipe: Recipe,
    workers: Workers,
) -> AlignedCorpus:
    """The labels that pass the filter: of those given, and the teacher's own of the other audio.

    `graph` is that of the teacher's language model, if it has been compiled.
    """
    acoustic_model, offered = AcousticModel(teacher), data.offered_seconds
    labelled = into_utterances(data.machine_labelled, acoustic_model.align, workers)
    if data.untranscribed and recipe.multitask.rounds:
        if data.grammar or not graph:
            graph = graph_of(teacher, data.grammar)
        labelled += _transcribe(data.untranscribed, teacher, graph, recipe.filter, workers)
        offered += seconds_of(data.untranscribed)
    admitted = _admit(labelled, acoustic_model, recipe.filter, workers)
    _log.info(
        f"Machine labels: of {offered / 3600:.2f} hours, "
        f"{seconds_of(recordings_of(admitted)) / 3600:.2f} are in confident utterances that align, "
        f"and {trusted_seconds(admitted) / 3600:.2f} remain without their doubtful words."
    )
    return admitted


def trusted_seconds(admitted: AlignedCorpus) -> float:
    frames = sum(
        int(np.diff(alignment.edges)[~alignment.doubtful].sum())
        for _, alignment in admitted
        if alignment.doubtful is not None
    )
    return frames / FRAMES_PER_SECOND


def _transcribe(
    recordings: Sequence[Recording],
    teacher: Model,
    graph: DecodingGraph,
    settings: FilterSettings,
    workers: Workers,
) -> list[Recording]:
    """Those that the teacher is confident of, with its words."""
    acoustic_model, decoder = AcousticModel(teacher), Decoder.of(teacher, graph)
    pronouncer = Pronouncer(teacher.lexicon, teacher.phones, teacher.language)

    def hear(recording: Recording) -> Transcript:
        return decoder.read(decoder.best_path(acoustic_model.scores(recording)))

    labelled = []
    for recording, heard in zip(
        recordings, workers.map(hear, recordings, "Labelling"), strict=True
    ):
        words, chances = [w.word for w in heard.words], [w.confidence for w in heard.words]
        variants: list[Variants] = [[*map(pronouncer.number, pronouncer(word))] for word in words]
        if heard.confidence >= settings.utterance and all(variants):
            labelled.append(replace(recording, words=words, variants=variants, confidences=chances))
    return labelled


def _admit(
    labelled: Sequence[Recording], model: AcousticModel, settings: FilterSettings, workers: Workers
) -> AlignedCorpus:
    """Align the labels, drop those that do not fit, and mark the doubtful words of the others.

    A label with no words is dropped too: it may only mean that its teacher understood nothing.
    """
    spoken, admitted = [recording for recording in labelled if recording.words], []
    forced = workers.map(model.align, spoken, "Aligning")
    for recording, (alignment, words, unwritten, fits, _) in zip(spoken, forced, strict=True):
        if np.mean(fits >= _LEAST_FIT) >= _LEAST_FITTING_SHARE:
            unsure = (fits == 0) | (np.array(recording.confidences) < settings.word)
            doubtful = np.where(words < 0, unwritten, unsure[words])
            widened = widen_pauses(alignment, recording.read_frames())
            admitted.append((recording, widened._replace(doubtful=doubtful)))
    return admitted
