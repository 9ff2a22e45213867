import pytest

from senone.decoding.rejection import Rejection
from senone.model.model import Leeway

LEEWAY = Leeway(
    speech_rate=30,
    speech_spare=4,
    sentence_rate=40,
    word_rate=40,
    word_spare=5,
    pause_rate=10,
    pause_spare=20,
)
WORD, PAUSE = True, False


@pytest.mark.parametrize(
    ("spans", "speech_steps", "accepted"),
    [
        ([(WORD, 10, 45), (WORD, 10, 19)], 20, True),
        ([(WORD, 10, 46), (WORD, 10, 0)], 20, False),
        ([(WORD, 10, 45), (WORD, 10, 20)], 20, False),
        ([(WORD, 10, 7)], 1, True),
        ([(WORD, 10, 1)], 0, False),
        ([(WORD, 10, 45), (WORD, 10, 35)], 99, True),
        ([(WORD, 10, 45), (PAUSE, 9, 0), (WORD, 10, 36)], 99, False),
        ([(PAUSE, 50, 70), (WORD, 10, 30), (PAUSE, 1, 21)], 10, True),
        ([(PAUSE, 50, 71), (WORD, 10, 0)], 10, False),
    ],
)
def test_worked_examples_at_ten_steps_a_second(spans, speech_steps, accepted):
    assert Rejection.of(LEEWAY, 0.5, 1, 0.1).accepts(spans, speech_steps) == accepted
