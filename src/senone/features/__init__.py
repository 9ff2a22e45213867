"""The integer, streaming front end: samples to log-mel frames to normalised features."""

from senone.features.frontend import FeatureStream, FrontEnd
from senone.features.normalize import FEATURE_CENTRE, MAX_FEATURE
from senone.features.spectrum import BANDS, FRAMES_PER_SECOND, LOG_ONE, LogMel, log_mel

__all__ = [
    "BANDS",
    "FEATURE_CENTRE",
    "FRAMES_PER_SECOND",
    "LOG_ONE",
    "MAX_FEATURE",
    "FeatureStream",
    "FrontEnd",
    "LogMel",
    "log_mel",
]
