import numpy as np

from senone.training.data import batches
from senone.training.data.batches import GAP, Example, row_batches


def test_only_the_last_batch_is_short_and_every_step_comes_once(monkeypatch):
    monkeypatch.setattr(batches, "SHUFFLED_STEPS", 700)
    utterances = np.array_split(np.arange(9000), 70)
    examples = (Example(labels[:, None], labels) for labels in utterances)
    *full, last = row_batches(examples, 5 * 96, 1, np.random.default_rng(0))
    assert {batch.labels.shape for batch in full} == {(5, 96)}
    inputs, labels = (np.concatenate(f, axis=None) for f in [*zip(*full, last, strict=True)][:2])
    assert sorted(labels[labels != GAP]) == list(range(9000))
    assert np.array_equal(inputs[labels != GAP], labels[labels != GAP])
