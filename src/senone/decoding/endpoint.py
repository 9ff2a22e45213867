"""Finds the end of speech, from the network's own opinion of each step."""

from typing import NamedTuple

from senone.base.arrays import Bools, Ints
from senone.errors import SenoneError
from senone.model.model import Model

DEFAULT_PAUSE = 0.8
LONGEST_SECONDS = 30
_LEAST_SPEECH_SECONDS = 0.12
_SPEECH_POINTS = 2.0


class Endpointing(NamedTuple):
    """Counts are of steps."""

    silence: Ints  # The senones of a pause.
    lead: int  # By which speech must score above them.
    least_speech: int
    pause: int  # Ends a finished sentence. Twice as many end anything.
    longest: int

    @staticmethod
    def of(model: Model, pause: float) -> Endpointing:
        if not 0.1 <= pause <= 10:
            raise SenoneError(f"A pause of {pause} s is out of range. Give 0.1 to 10.")
        steps = (
            round(seconds / model.step_seconds)
            for seconds in (_LEAST_SPEECH_SECONDS, pause, LONGEST_SECONDS)
        )
        lead = round(_SPEECH_POINTS * model.decoding.scores_per_point(model.network.nats_per_score))
        return Endpointing(model.tree.pause_senones, lead, *steps)

    def is_speech(self, scores: Ints) -> Bools:
        speech: Bools = scores.max(axis=1) - scores[:, self.silence].max(axis=1) > self.lead
        return speech


class Endpointer:
    """Follows one utterance."""

    def __init__(self, settings: Endpointing) -> None:
        self._settings = settings
        self.steps = self.speech_steps = self._quiet = 0

    @property
    def heard_speech(self) -> bool:
        return self.speech_steps >= self._settings.least_speech

    @property
    def must_end(self) -> bool:
        pause, longest = self._settings.pause, self._settings.longest
        # Non-stop speech is cut at its next quiet step, or at last anywhere.
        return self._quiet >= 2 * pause or self.steps >= (
            longest if self._quiet > 1 else 2 * longest
        )

    def step(self, is_speech: bool) -> bool:
        """Whether the utterance must end here, or should if its sentence is finished."""
        self.steps += 1
        self.speech_steps += is_speech
        # A click only halves the count, so that a noisy pause ends too.
        self._quiet = self._quiet >> 1 if is_speech else self._quiet + 1
        return self.must_end or (self.heard_speech and self._quiet == self._settings.pause)
