"""From corpora to a model."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from senone import graphcache
from senone.arrays import Ints
from senone.corpus import Utterance
from senone.decoder import compile_language
from senone.features import FEATURE_CENTRE, FrontEnd
from senone.hmm import SILENCE, Tree, topology_for
from senone.lexicon import Lexicon
from senone.lm import NGram, estimate
from senone.model import Decoding, Model, Provenance
from senone.progress import Track
from senone.pronouncer import Pronouncer
from senone.training.alignment import Alignment
from senone.training.cepstra import Cepstra
from senone.training.dataset import Dataset, Recording, Skips, prepare, seconds_of, speech_shape
from senone.training.examples import Examples
from senone.training.flatstart import align_corpus
from senone.training.heldout import Evaluation, hold_out
from senone.training.loop import cross_entropy
from senone.training.mmi import MutualInformation
from senone.training.network import FloatNetwork
from senone.training.noise import noise_bank
from senone.training.quantize import quantize
from senone.training.recipe import Recipe
from senone.training.schedule import Data, FineTuning, grow
from senone.training.tying import grow_tree
from senone.training.variants import Aligned, pause_probability, weigh_variants

_log = logging.getLogger(__name__)

_FEATURE_DEVIATION = 8
_BEAM = 13.0



class Job(NamedTuple):
    utterances: Sequence[Utterance]
    lexicon: Lexicon
    lm: NGram | None  # None to estimate one from the transcripts.
    noise: Sequence[Utterance]
    recipe: Recipe
    seed: int
    track: Track


class Trained(NamedTuple):
    model: Model
    twin: FloatNetwork


def run(job: Job) -> Trained:
    # The GMMs' matrices are small, so more BLAS threads would only spin.
    with tempfile.TemporaryFile() as store, threadpool_limits(1, "blas"), torch.random.fork_rng([]):
        torch.manual_seed(job.seed)
        rng = np.random.default_rng(job.seed)
        skips = Skips(len(job.utterances))
        dataset = prepare(job.utterances, job.lexicon, store, skips, job.track)
        _describe(dataset)
        noises = noise_bank(dataset.rate, job.noise, rng)
        cepstra = Cepstra(dataset.recordings)
        alignments = align_corpus(dataset.recordings, len(dataset.phones), cepstra, rng, job.track)
        aligned = []
        for recording, alignment in zip(dataset.recordings, alignments, strict=True):
            if alignment:
                aligned.append((recording, alignment))
            else:
                skips.add("that do not fit their text", recording.name)
        skips.report()
        return _train_aligned(job, dataset, aligned, cepstra, noises, rng)


def _describe(dataset: Dataset) -> None:
    speakers = len({recording.speaker for recording in dataset.recordings} - {None})
    _log.info(
        "Training on %d utterances: %.1f minutes at %d Hz, %d named speakers, %d phones.",
        *(len(dataset.recordings), seconds_of(dataset.recordings) / 60, dataset.rate),
        *(speakers, len(dataset.phones) - 1),
    )


def _train_aligned(
    job: Job,
    dataset: Dataset,
    aligned: Aligned,
    cepstra: Cepstra,
    noises: Sequence[Ints],
    rng: np.random.Generator,
) -> Trained:
    recordings = [recording for recording, _ in aligned]
    recipe = job.recipe.sized(seconds_of(recordings) / 3600)
    stride, topology = recipe.network.stride, topology_for(recipe.network.stride)
    held, held_speakers = hold_out(recordings, recipe.held_out, rng)
    everything = range(len(recordings))
    kept = sorted(set(everything) - set(held))
    tree = grow_tree(
        ((cepstra(recording), alignment) for recording, alignment in aligned),
        *(len(dataset.phones), topology, stride, recipe.tree.senones, recipe.tree.right_context),
    )
    front_end = FrontEnd(dataset.rate, speech_shape(recordings).round().astype(np.int16))
    examples = Examples(aligned, tree, front_end, stride, recipe.augment, noises, rng)
    decoding = _starting_point(recipe, aligned)
    job = job._replace(lexicon=weigh_variants(job.lexicon, dataset.phones, aligned))
    lm = job.lm or estimate([recording.words for recording in recordings])
    language = compile_language(lm, Pronouncer(job.lexicon, dataset.phones), dataset.phones, tree, topology, decoding.pause_probability)

    def data(indices: Sequence[int]) -> Data:
        steps = sum(len(recordings[index].frames) for index in indices) // stride
        return Data(partial(examples.one_pass, indices), steps + 1)

    width = stride * len(front_end.shape)
    mean, scale = torch.full([width], 1.0 * FEATURE_CENTRE), torch.full([width], 1 / _FEATURE_DEVIATION)
    twin = FloatNetwork(recipe.network, mean, scale, tree.senone_count)
    log_priors = examples.log_priors()
    loss = cross_entropy(log_priors)
    grow(twin, data(kept), loss, recipe, rng, job.track)
    if recipe.finetune.objective == "mmi":
        loss = MutualInformation(examples.units, examples.sequences, log_priors, recipe.finetune.xent, recipe.finetune.tolerance, recipe.finetune.boost, recipe.finetune.power)
    fine_tuning = FineTuning(twin, loss, recipe, rng)
    fine_tuning.begin(data(kept), job.track)
    held_out = None
    if held:
        unseen = language
        if job.lm is None:
            partial_lm = estimate([recordings[index].words for index in kept])
            unseen = compile_language(partial_lm, Pronouncer(job.lexicon, dataset.phones), dataset.phones, tree, topology, decoding.pause_probability)
        evaluation = Evaluation([recordings[index] for index in held], front_end, unseen)
        integer = quantize(twin, recipe.quantize)
        decoding, held_out = evaluation.tune(integer, twin, decoding, held_speakers, job.track)
        _log.info("%s %s", held_out, decoding)
    fine_tuning.finish(data(everything), job.track)
    speakers = len({recording.speaker for recording in recordings} - {None})
    provenance = Provenance(
        *(len(recordings), speakers, seconds_of(recordings), job.seed),
        *(recipe.settings(), held_out),
    )
    network = quantize(twin, recipe.quantize)
    model = Model(front_end, network, dataset.phones, tree, job.lexicon, lm, decoding, provenance)
    graphcache.remember(model, language)
    return Trained(model, twin)


def _starting_point(recipe: Recipe, aligned: Aligned) -> Decoding:
    # Cross-entropy counts each frame as independent evidence, which the LM weight makes up for.
    lm_weight = 1.0 if recipe.finetune.objective == "mmi" else 6 / recipe.network.stride
    return Decoding(lm_weight, 0.0, _BEAM, pause_probability(aligned))
