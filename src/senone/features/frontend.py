"""A model's front end, and its state while it listens."""

from dataclasses import dataclass

from senone.base.arrays import Ints
from senone.features.normalize import USUAL_TRACKING, Normalizer, Tracking
from senone.features.spectrum import BANDS, LOG_ONE, LogMel


@dataclass(frozen=True)
class FrontEnd:
    sample_rate: int
    shape: Ints  # The training corpus's mean log-mel frame, less its level.
    tracking: Tracking = USUAL_TRACKING

    def __post_init__(self) -> None:
        if self.shape.shape != (BANDS.get(self.sample_rate),):
            raise ValueError("the front end's bands do not match its sample rate")
        if max(-int(self.shape.min()), int(self.shape.max())) > 32 * LOG_ONE:
            raise ValueError("the front end's mean is out of range")

    def normalizer(self) -> Normalizer:
        return Normalizer(self.shape, self.tracking)


class FeatureStream:
    """Streams int16 samples into features. Any division into chunks gives the same bits."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._log_mel = LogMel(front_end.sample_rate)
        self._normalizer = front_end.normalizer()

    def push(self, samples: Ints) -> Ints:
        return self._normalizer.push(self._log_mel.push(samples))

    def finish(self) -> Ints:
        return self._normalizer.push(self._log_mel.finish())
