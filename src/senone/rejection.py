"""Decides whether speech is in a grammar, by how well the best sentence fits the sounds.

The rival is a garbage path, which takes the best senone at every step. The misfit is what the
sentence loses to it. The rule is in integers, so that a device decides the same way.
"""

from collections.abc import Sequence
from typing import NamedTuple

from senone.errors import SenoneError

DEFAULT_SENSITIVITY = 0.5

# At the default sensitivity, in the language model's nats: for each second, and to spare.
_ALL_WORDS = 60.0, 0.0
_ONE_WORD = 50.0, 30.0
_ONE_PAUSE = 100.0


class Rejection(NamedTuple):
    """The most misfit that is accepted, in score units: an allowance for each step, and a spare."""

    step_allowance: int  # For all the words, by the steps that sound like speech.
    spare: int
    word_allowance: int  # For any one word, by its own steps.
    word_spare: int
    pause_spare: int  # For any one pause, which may hide speech.

    @staticmethod
    def of(sensitivity: float, scores_per_nat: float, step_seconds: float) -> "Rejection | None":
        """The limits are in proportion to the odds of `sensitivity`, so at 1 there are none."""
        if not 0 <= sensitivity <= 1:
            raise SenoneError(f"The sensitivity {sensitivity} is out of range. Give 0 to 1.")
        if sensitivity == 1:
            return None
        scale = scores_per_nat * (sensitivity / (1 - sensitivity)) ** 0.5
        (rate, spare), (word_rate, word_spare) = _ALL_WORDS, _ONE_WORD
        nats = rate * step_seconds, spare, word_rate * step_seconds, word_spare, _ONE_PAUSE
        return Rejection(*(min(round(own * scale), 1 << 30) for own in nats))

    def accepts(self, spans: Sequence[tuple[bool, int, int]], speech_steps: int) -> bool:
        """Each span is whether it is a word and not a pause, its steps, and its misfit."""
        total = sum(misfit for is_word, _, misfit in spans if is_word)
        return total <= self.spare + self.step_allowance * speech_steps and all(
            misfit
            <= (self.word_spare + self.word_allowance * steps if is_word else self.pause_spare)
            for is_word, steps, misfit in spans
        )
