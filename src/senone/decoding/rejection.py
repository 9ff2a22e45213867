"""Decides whether speech is in a grammar, by how well the best sentence fits the sounds.

The rival is a garbage path, which takes the best senone at every step. The acoustic cost is what
the sentence loses to it. The rule is in integers, so that a device decides the same way.
"""

from collections.abc import Sequence
from typing import NamedTuple

from senone.errors import SenoneError
from senone.model.model import Leeway

DEFAULT_SENSITIVITY = 0.5


class Rejection(NamedTuple):
    """The highest acoustic costs that are accepted, in scores: so much a step, and a spare."""

    step_allowance: int  # For all the words, by the steps that sound like speech.
    speech_spare: int  # If there are any. In noise, a short word has few.
    sentence_allowance: int  # For all the words, by their own steps.
    word_allowance: int  # For any one word, by its own steps.
    word_spare: int
    pause_allowance: int  # For any one pause, which may hide speech, and in noise costs a little.
    pause_spare: int

    @staticmethod
    def of(
        leeway: Leeway, sensitivity: float, scores_per_point: float, step_seconds: float
    ) -> Rejection | None:
        """The limits are in proportion to the odds of `sensitivity`, so at 1 there are none."""
        if not 0 <= sensitivity <= 1:
            raise SenoneError(f"The sensitivity {sensitivity} is out of range. Give 0 to 1.")
        if sensitivity == 1:
            return None
        scale = scores_per_point * (sensitivity / (1 - sensitivity)) ** 0.5
        points = (
            leeway.speech_rate * step_seconds,
            leeway.speech_spare,
            leeway.sentence_rate * step_seconds,
            leeway.word_rate * step_seconds,
            leeway.word_spare,
            leeway.pause_rate * step_seconds,
            leeway.pause_spare,
        )
        return Rejection(*(min(round(limit * scale), 1 << 30) for limit in points))

    def accepts(self, spans: Sequence[tuple[bool, int, int]], speech_steps: int) -> bool:
        """Each span is whether it is a word and not a pause, its steps, and its acoustic cost."""
        words = [(steps, acoustic_cost) for is_word, steps, acoustic_cost in spans if is_word]
        pauses = [(steps, acoustic_cost) for is_word, steps, acoustic_cost in spans if not is_word]
        total = sum(acoustic_cost for _, acoustic_cost in words)
        return (
            total <= self.speech_spare * bool(speech_steps) + self.step_allowance * speech_steps
            and total <= self.sentence_allowance * sum(steps for steps, _ in words)
            and all(cost <= self.word_spare + self.word_allowance * n for n, cost in words)
            and all(cost <= self.pause_spare + self.pause_allowance * n for n, cost in pauses)
        )
