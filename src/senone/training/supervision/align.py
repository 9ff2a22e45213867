"""The second stage: finds the phone of each frame, with an earlier model or from a flat start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from senone.alignment.edges import widen_pauses
from senone.corpus.validation import Skips
from senone.hmm.alignment import Alignment
from senone.model.model import Model
from senone.training.data.dataset import AlignedCorpus, Recording, contents_of
from senone.training.data.segment import into_utterances, is_long
from senone.training.distributed import Workers
from senone.training.gmm.flatstart import align_corpus, monophone_aligner
from senone.training.gmm.mfcc import Cepstra
from senone.training.prepare import TrainingData
from senone.training.run import Run
from senone.training.supervision.acoustic_model import AcousticModel


def align(data: TrainingData, aligner: Model | None, run: Run) -> AlignedCorpus:
    """The transcribed recordings, with long ones cut up, and without those that do not fit."""
    skips = data.findings.skips
    if aligner:
        pairs = _with_model(data.transcribed, AcousticModel(aligner), skips, run.workers)
    else:
        pairs = _from_flat_start(data.transcribed, len(data.phones), skips, run)
    for recording, alignment in pairs:
        if not alignment:
            skips.add("that do not fit their text", recording.name)
    skips.report()
    return [
        (recording, widen_pauses(alignment, recording.read_frames()))
        for recording, alignment in pairs
        if alignment
    ]


def _with_model(
    recordings: Sequence[Recording], model: AcousticModel, skips: Skips, workers: Workers
) -> list[tuple[Recording, Alignment | None]]:
    """The model may suit the new speech badly, so a poor fit alone leaves nothing out."""

    def align_one(recording: Recording) -> Alignment | None:
        alignment, _, unwritten, confidences, _ = model.align(recording)
        most_were_found = 2 * np.count_nonzero(confidences) >= len(confidences)
        return alignment._replace(doubtful=unwritten) if most_were_found else None

    recordings = into_utterances(recordings, model.align, workers, skips)
    return list(zip(recordings, workers.map(align_one, recordings, "Aligning"), strict=True))


def _from_flat_start(
    recordings: Sequence[Recording], phone_count: int, skips: Skips, run: Run
) -> list[tuple[Recording, Alignment | None]]:
    checkpoints = run.depending_on(contents_of(recordings)).checkpoints
    cepstra, rng, workers = Cepstra(recordings), run.rng, run.workers
    if any(is_long(recording) or recording.has_alternatives for recording in recordings):
        rough_aligner = monophone_aligner(recordings, phone_count, cepstra, rng, workers)
        recordings = into_utterances(recordings, rough_aligner, workers, skips)

    def align_all(_: object) -> list[Any]:
        """In a form that a checkpoint can hold."""
        alignments = align_corpus(recordings, phone_count, cepstra, rng, workers)
        return [
            found and (found.phones.tolist(), torch.tensor(found.starts)) for found in alignments
        ]

    (results,) = checkpoints.repeat("Aligning", 1, align_all, rng)
    return [
        (
            recording,
            found and Alignment(np.array(found[0]), found[1].numpy(), len(recording.frames)),
        )
        for recording, found in zip(recordings, results, strict=True)
    ]
