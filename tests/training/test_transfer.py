"""Taking some parts of an earlier model, and not others."""

import dataclasses

import numpy as np
import pytest
from helpers.environment import SAMPLE

import senone
from senone.corpus import read_corpus
from senone.lexicon.lexicon import Lexicon
from senone.training import pipeline
from senone.training.data.store import FrameStore
from senone.training.inputs import Inputs
from senone.training.recipe import load_recipe
from senone.training.run import Run
from senone.training.transfer import Transfer, Weights

TRAIN, TEST = (read_corpus(SAMPLE / f"{part}.jsonl") for part in ("train", "test"))
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def train(utterances, transfer, settings):
    with FrameStore.temporary() as store:
        recipe = load_recipe("default", settings | {"held_out": 0})
        return pipeline.train(Inputs(utterances, Lexicon()), transfer, recipe, store, Run())


def test_another_script_takes_the_hidden_layers_alone(recognizer):
    earlier = recognizer.model
    respelt = [dataclasses.replace(u, text=u.text.translate(CYRILLIC)) for u in TRAIN[::4]]
    transfer = Transfer(front_end=earlier.front_end, weights=Weights.of(earlier))
    trained = train(respelt, transfer, {"finetune.passes": 10, "finetune.learning_rate": 0.004})
    model = trained.model
    assert not set(model.phones[1:]) & set(earlier.phones)
    assert {point.stage for point in trained.state.history} == {"fine-tuning"}
    assert model.network.widths[:-1] == earlier.network.widths[:-1]
    assert model.tree.senone_count != earlier.tree.senone_count
    before, after = (m.network.layers[1].weights.ravel() for m in (earlier, model))
    assert np.corrcoef(before, after)[0, 1] > 0.8
    transcribe = senone.Recognizer(model).transcribe
    assert (
        senone.score((u.text.translate(CYRILLIC), transcribe(u.clip).text) for u in TEST).wer < 25
    )


def test_a_new_network_and_tree_on_an_earlier_models_alignments(recognizer, monkeypatch):
    earlier = recognizer.model
    monkeypatch.delattr("senone.training.supervision.align.align_corpus")
    transfer = Transfer(front_end=earlier.front_end, phones=earlier.phones, aligner=earlier)
    settings = {"finetune.passes": 15, "network.layers": 2, "network.width": 96}
    model = train(TRAIN[::2], transfer, settings).model
    assert model.network.widths[1:-1] == [96, 96]
    assert senone.Recognizer(model).evaluate(SAMPLE / "test.jsonl").wer < 25


def test_a_part_that_needs_another_is_refused(recognizer):
    with pytest.raises(ValueError, match="tree cannot be taken without the phones"):
        Transfer(tree=recognizer.model.tree)
