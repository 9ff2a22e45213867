"""Trains one network, far enough to compare it with others and then, if it wins, to the end."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from senone.forcing import misfit_of
from senone.graph.expand import expand
from senone.hmm import topology_for
from senone.language import Language, compile_language
from senone.lm import NGram
from senone.model import HeldOut, Model, Provenance
from senone.training import machine_labels
from senone.training.cepstra import Cepstra
from senone.training.checkpoints import Checkpoints
from senone.training.dataset import AlignedCorpus, Recording, is_syllabic, seconds_of, speakers_of
from senone.training.examples import Examples
from senone.training.finetuning import FINISHING_SHARE
from senone.training.fitting import Fit
from senone.training.heldout import Evaluation, untuned_decoding
from senone.training.listener import Listener
from senone.training.loader import Data
from senone.training.material import Material
from senone.training.quantize import quantize
from senone.training.recipe import Recipe
from senone.training.team import Team
from senone.training.tying import grow_tree
from senone.training.variants import pause_probability

_log = logging.getLogger(__name__)

_CHECKING_SHARE = 0.85  # Of the passes that are left.
_DRAFT_PASSES = 0.5
_LEAST_CHECKED = 20
_POOR_FIT, _BAD_FIT = 0.4, 0.03
_MOST_SUSPECTS = 0.25


class Plan(NamedTuple):
    """What all the attempts of a run share."""

    material: Material
    recipe: Recipe
    seed: int
    lm: NGram
    unseen_lm: NGram  # The same, but one estimated from transcripts has not seen those held out.
    held: list[int]
    held_speakers: int
    suspects: set[int]  # Utterances found to be mistranscribed.
    rng: np.random.Generator
    team: Team


class Attempt:
    """Learns from the transcribed speech and from `labels`, afresh or from the model `start`.

    `model` is the result so far.
    """

    def __init__(
        self, plan: Plan, labels: AlignedCorpus, start: Model | None, checkpoints: Checkpoints
    ) -> None:
        self._plan, self._labels = plan, labels
        material, human = plan.material, plan.material.aligned
        self._aligned = aligned = [*human, *labels]
        recordings = [recording for recording, _ in aligned]
        hours = seconds_of(recordings) / 3600
        # A little new speech must not make a model forget all that it has heard.
        original, anchor = material.inputs.start, None
        heard = max(original.provenance.all_seconds / 3600, hours) if original else hours
        if start:
            recipe = plan.recipe.continuing(start, hours, hours / heard)
            if original and (weight := recipe.adapt.anchor * (1 - hours / heard)):
                anchor = original.network, weight
        else:  # Labels that will be made again are not worth learning for long.
            relabels = labels and material.unlabelled and plan.recipe.multitask.rounds > 1
            recipe = plan.recipe.sized(hours, _DRAFT_PASSES if relabels else 1)
        self._recipe = recipe
        stride = recipe.network.stride
        if start:
            self._tree, self._decoding = start.tree, start.decoding
        else:
            cepstra, phones = Cepstra(recordings), len(material.phones)
            statistics = ((cepstra(recording), own) for recording, own in aligned)
            senones = 0 if is_syllabic(recordings, phones) else int(recipe.tree.senones)
            tree = grow_tree(statistics, phones, topology_for(stride), stride, senones)
            self._tree = plan.team.agree(tree)
            self._decoding = untuned_decoding(recipe, pause_probability(human))
        self._held_out: HeldOut | None = None
        self._is_anchored = anchor is not None
        self._examples = Examples(
            aligned, self._tree, material.front_end, stride, recipe.augment, material.noises
        )
        self._two_tasks = bool(human and labels and recipe.multitask.method == "heads")
        first_task = self._tasks(plan.held)[0]
        data = self._examples.data(first_task)
        self.fit = Fit(
            data,
            self._examples.data(first_task, [own.frames for own in material.unlabelled]),
            self._examples.targets(),
            *(recipe, plan.rng, plan.team),
            start=start.network if start else None,
            anchor=anchor,
            two_tasks=self._two_tasks,
            checkpoints=checkpoints.keyed(None, vars(self._tree).values()),
        )
        self.language = self._compile(plan.lm)
        if not (start or labels):
            self.language.warn()
            self.fit.run("First passes", _CHECKING_SHARE, data)
            self._find_mistranscribed()
        self.fit.run("Fine-tuning", FINISHING_SHARE, *self._data(plan.held))
        self.model = self._quantized()
        if plan.held:
            self._tune()

    def finish(self) -> Model:
        self.fit.run("Finishing", 0, *self._data(()))
        self.model = self._quantized()
        return self.model

    def _compile(self, lm: NGram) -> Language:
        topology = topology_for(self._recipe.network.stride)
        return compile_language(
            lm,
            self._plan.material.pronouncer,
            self._decoding.pause_probability,
            partial(expand, tree=self._tree, topology=topology),
        )

    def _tune(self) -> None:
        plan, model = self._plan, self.model
        evaluation = Evaluation(
            [self._aligned[index][0] for index in plan.held],
            model.front_end,
            self.language if plan.unseen_lm is plan.lm else self._compile(plan.unseen_lm),
            plan.team,
        )
        self._decoding, self._held_out = evaluation.tune(
            model.network, self.fit.network, model.decoding, plan.held_speakers
        )
        self.model = dataclasses.replace(model, decoding=self._decoding).measured(self._held_out)

    def _quantized(self) -> Model:
        plan, material, inputs = self._plan, self._plan.material, self._plan.material.inputs
        used = [own for i, (own, _) in enumerate(material.aligned) if i not in plan.suspects]
        provenance = Provenance(
            *(len(used), speakers_of(used), seconds_of(used), plan.seed, self._recipe.settings()),
            self._held_out,
            machine_labels.trusted_seconds(self._labels),
            inputs.start.provenance.all_seconds if inputs.start else 0.0,
        )
        model = Model(
            material.front_end,
            plan.team.agree(quantize(self.fit.network, self._recipe.quantize)),
            *(material.phones, self._tree, inputs.lexicon, plan.lm),
            *(self._decoding, provenance, inputs.language),
        )
        if self._is_anchored:  # Its scores are as sharp as before, which more speech measured.
            return model
        contrast = Listener(model).contrast([recording for recording, _ in self._aligned])
        return dataclasses.replace(model, decoding=replace(model.decoding, contrast=contrast))

    def _tasks(self, without: Sequence[int]) -> list[list[int]]:
        """The utterances of the first task, and of the machine's if it has its own."""
        count = len(self._plan.material.aligned)
        human = sorted(set(range(count)) - set(without) - self._plan.suspects)
        labelled = list(range(count, len(self._aligned)))
        return [human, labelled] if self._two_tasks else [human + labelled]

    def _data(self, without: Sequence[int]) -> list[Data]:
        return [self._examples.data(task) for task in self._tasks(without)]

    def _find_mistranscribed(self) -> None:
        """By now the network knows the sounds, but has not yet learnt the mistakes by heart."""
        plan, aligned = self._plan, self._aligned
        if len(aligned) < _LEAST_CHECKED or not self.fit.history:
            return
        listener = Listener(self._quantized())

        def confidence(recording: Recording) -> float:
            fitting = listener.fit(recording)
            return 0 if fitting.unwritten.any() else fitting.confidence

        suspects = _outliers(plan.team.map(confidence, [own for own, _ in aligned], "Checking"))
        if len(suspects) > _MOST_SUSPECTS * len(aligned):  # The fault is as likely the network's.
            _log.info("The network is still too weak to check the transcripts.")
            return
        skips = plan.material.findings.skips
        for index in suspects:
            skips.add(
                "that seem to be mistranscribed (`senone align` shows where)",
                aligned[index][0].name,
            )
        plan.suspects.update(suspects)
        skips.warn()


def _outliers(confidences: list[float]) -> list[int]:
    """Those that fit badly, or poorly and far worse than the rest: past Tukey's outer fence."""
    misfits = misfit_of(np.array(confidences))
    low, high = np.percentile(misfits, (25, 75))
    fence = np.clip(high + 3 * (high - low), *misfit_of(np.array([_POOR_FIT, _BAD_FIT])))
    return [int(index) for index in np.flatnonzero(misfits > fence)]
