from dataclasses import dataclass

import numpy as np
import pytest

from senone.base.fingerprint import fingerprint, source_code


@dataclass
class Record:
    name: str
    values: object


def test_anything_that_differs_changes_it():
    zeros = np.zeros(6, np.int16)
    arrays = zeros, zeros + 1, zeros.reshape(2, 3), zeros.view(np.uint16), zeros[:5]
    values = [*(Record("a", [array]) for array in arrays), Record("b", [zeros]), ("a", "b"), "ab"]
    assert len({fingerprint(value) for value in values}) == len(values)


def test_how_an_array_is_held_does_not():
    assert fingerprint(np.arange(12)[::2]) == fingerprint(np.arange(0, 12, 2))


def test_what_it_cannot_see_into_is_refused():
    with pytest.raises(TypeError):
        fingerprint(object())
    with pytest.raises(FileNotFoundError, match=r"moved\.py"):
        source_code("api.py", "moved.py")
