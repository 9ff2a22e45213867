"""From aligned material to a model: transcribed speech first, and then rounds of machine labels."""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np

from senone import graphcache, modelfile
from senone.errors import SenoneError, some
from senone.language import Language
from senone.lm import estimate
from senone.model import HeldOut, Model
from senone.text import fold
from senone.training import machine_labels
from senone.training.attempt import Attempt, Plan
from senone.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from senone.training.dataset import AlignedCorpus, seconds_of
from senone.training.fitting import seeded
from senone.training.heldout import Evaluation, hold_out
from senone.training.listener import Listener
from senone.training.material import Material, cut_long, describe
from senone.training.network import FloatNetwork
from senone.training.pretraining import Pass
from senone.training.recipe import Recipe
from senone.training.team import Team

_log = logging.getLogger(__name__)


class Trained(NamedTuple):
    model: Model
    twin: FloatNetwork | None  # None if the model that training started from was never beaten.
    history: list[Pass]
    stages: list[tuple[str, HeldOut]]


class _Best(NamedTuple):
    model: Model
    language: Language | None  # None until it is needed.
    attempt: Attempt | None = None


def build(
    material: Material,
    recipe: Recipe,
    seed: int,
    team: Team,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Trained:
    """Each stage is kept only if it does no worse on the held-out speech than the best so far."""
    inputs = material.inputs
    checkpoints = _keyed(checkpoints, material, recipe, seed)
    stages: list[tuple[str, HeldOut]] = []
    with seeded(seed) as rng:
        plan = make_plan(material, recipe, seed, rng, team)
        best = _starting_point(plan, inputs.start, stages) if inputs.start else None

        def improves(name: str, labels: AlignedCorpus, start: Model | None) -> bool:
            nonlocal best
            attempt = Attempt(plan, labels, start, checkpoints.keyed(name))
            model = attempt.model
            if result := model.provenance.held_out:
                stages.append((name, result))
                _log.info("%s: %s.", name, result)
                if (
                    best
                    and (old := best.model.provenance.held_out)
                    and old.integer_wer < result.integer_wer
                ):
                    _log.warning(
                        "%s: that made the held-out WER worse, from %.2f%% to %.2f%%, so the "
                        "model from before it is kept.",
                        *(name, old.integer_wer, result.integer_wer),
                    )
                    return False
            elif best:
                _log.warning(
                    "%s: no transcribed speech is held out to show whether that helped.", name
                )
            best = _Best(model, attempt.language, attempt)
            return True

        if material.aligned:
            improves("Transcribed speech", [], inputs.start)
        assert best
        rounds = recipe.multitask.rounds if material.unlabelled else 0
        for number in range(1, max(rounds, bool(inputs.machine_labels)) + 1):
            labels = admitted_labels(plan, best.model, best.language)
            # More speech deserves a larger network and tree, so the first round starts afresh.
            start = best.model if inputs.start or number > 1 else None
            if not labels and not (material.aligned or best.attempt):
                raise SenoneError(
                    "No machine label is confident enough to learn from. Check that the audio "
                    "suits the model, or lower filter.utterance."
                )
            if not (labels and improves(f"Machine labels, round {number}", labels, start)):
                break
        if not (attempt := best.attempt):
            return Trained(best.model, None, [], stages)
        model = attempt.finish()
    graphcache.remember(model, attempt.language)
    return Trained(model, attempt.fit.network, attempt.fit.history, stages)


def make_plan(
    material: Material, recipe: Recipe, seed: int, rng: np.random.Generator, team: Team
) -> Plan:
    recordings, start = [recording for recording, _ in material.aligned], material.inputs.start
    # A single pass is the finishing one, before which there is nothing to measure.
    held, speakers = hold_out(recordings, recipe.held_out * (recipe.finetune.passes != 1), rng)
    lm = unseen = material.inputs.lm or (start.lm if start else None)
    if lm is None or unseen is None:
        texts, aside = [recording.words for recording in recordings], set(held)
        lm = unseen = estimate(texts, open_vocabulary=True)
        if held:
            unseen = estimate(
                [t for i, t in enumerate(texts) if i not in aside], open_vocabulary=True
            )
    return Plan(material, recipe, seed, lm, unseen, held, speakers, set(), rng, team)


def admitted_labels(plan: Plan, teacher: Model, language: Language | None = None) -> AlignedCorpus:
    """Those that were given, and the teacher's own of the untranscribed audio."""
    material, settings, team = plan.material, plan.recipe.filter, plan.team
    listener = Listener(teacher)
    labelled, offered = cut_long(material.labelled, listener.fit, team), material.offered_seconds
    if material.unlabelled and plan.recipe.multitask.rounds:
        if material.inputs.grammar or not language:
            language = graphcache.language_of(teacher, material.inputs.grammar)
        labelled += machine_labels.transcribe(
            material.unlabelled, listener, language, material.pronouncer, settings, team
        )
        offered += seconds_of(material.unlabelled)
    admitted = machine_labels.admit(labelled, listener, settings, team)
    machine_labels.report(offered, admitted)
    return admitted


def _starting_point(plan: Plan, start: Model, stages: list[tuple[str, HeldOut]]) -> _Best:
    inputs = plan.material.inputs
    model = dataclasses.replace(start, lm=plan.lm, lexicon=inputs.lexicon, language=inputs.language)
    known = set(map(fold, plan.lm.vocabulary))
    if new := {w: 0 for own, _ in plan.material.aligned for w in own.words if fold(w) not in known}:
        _log.warning("The language model lacks %s. To recognise them, give --lm.", some(new))
    language = result = None
    if plan.held:
        language = graphcache.language_of(model)
        recordings = [plan.material.aligned[index][0] for index in plan.held]
        decoding, result = Evaluation(recordings, model.front_end, language, plan.team).tune(
            model.network, None, model.decoding, plan.held_speakers
        )
        model = dataclasses.replace(model, decoding=decoding)
        stages.append(("Before training", result))
        _log.info("Before training: %s.", result)
    return _Best(model.measured(result), language)


def _keyed(checkpoints: Checkpoints, material: Material, recipe: Recipe, seed: int) -> Checkpoints:
    if checkpoints is NO_CHECKPOINTS:
        return checkpoints
    inputs, lm = material.inputs, material.inputs.lm
    groups = (
        [recording for recording, _ in material.aligned],
        material.unlabelled,
        material.labelled,
    )
    header, tensors = modelfile.serialize(inputs.start) if inputs.start else (b"", {})
    settings = recipe, seed, inputs.lexicon.text, lm and lm.vocabulary, inputs.grammar, header
    return checkpoints.keyed(
        (settings, material.front_end.sample_rate, *map(describe, groups)),
        [
            *(recording.frames for group in groups for recording in group),
            *(array for _, alignment in material.aligned for array in alignment[:2]),
            *(array for grams in (lm.orders if lm else ()) for array in grams),
            *material.noises,
            *tensors.values(),
        ],
    )
