"""A trained model: all that recognition needs."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
import numpy as np

from senone.features import FRAMES_PER_SECOND, FrontEnd
from senone.hmm.phones import SILENCE, SILENCE_NAME
from senone.hmm.topology import Topology, part_count, topology_for
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lm import NGram
from senone.network import Network
from senone.search.confidence import DEFAULT_WEIGHTS

_Points = Annotated[float, msgspec.Meta(ge=0, le=1e4)]


class Leeway(msgspec.Struct, frozen=True):
    """The acoustic cost that a grammar's sentence may have, at the default sensitivity.

    In points, and a rate is for a second. The defaults are those of models in format 1.
    """

    speech_rate: _Points = 45.0
    speech_spare: _Points = 0.0
    sentence_rate: _Points = 1e4
    word_rate: _Points = 55.0
    word_spare: _Points = 5.0
    pause_rate: _Points = 0.0
    pause_spare: _Points = 40.0


class Decoding(msgspec.Struct, frozen=True):
    """The beam and the penalty are in the language model's nats, before its weight."""

    lm_weight: Annotated[float, msgspec.Meta(gt=0, le=100)]
    word_penalty: Annotated[float, msgspec.Meta(ge=-100, le=100)]
    beam: Annotated[float, msgspec.Meta(gt=0, le=1000)]
    pause_probability: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    confidence: Annotated[
        tuple[Annotated[float, msgspec.Meta(ge=-1000, le=1000)], ...],
        msgspec.Meta(min_length=len(DEFAULT_WEIGHTS), max_length=len(DEFAULT_WEIGHTS)),
    ] = DEFAULT_WEIGHTS
    # The acoustic cost of the wrong words, in nats for each second of speech. It tells how sharp
    # the network's scores are, so the limits that judge a fit are in *points*: hundredths of it.
    impostor_cost: Annotated[float, msgspec.Meta(ge=1, le=1e5)] = msgspec.field(
        default=200.0, name="contrast"
    )
    leeway: Leeway = Leeway()

    def scores_per_point(self, nats_per_score: float) -> float:
        return self.impostor_cost / 100 / nats_per_score


class HeldOut(msgspec.Struct, frozen=True):
    """Word error rates, in percent, on speech that training had not yet used."""

    speakers: int  # 0 if utterances were held out, and not whole speakers.
    words: int
    float_wer: float | None  # None for a model that was only loaded.
    integer_wer: float

    def __str__(self) -> str:
        source = f"{self.speakers} speaker(s)" if self.speakers else "the training speakers"
        twin = "" if self.float_wer is None else f"{self.float_wer:.2f}% in float and "
        return (
            f"WER {twin}{self.integer_wer:.2f}% in integers, on {self.words:,} words from {source}"
        )


class Provenance(msgspec.Struct, frozen=True):
    """How a model was trained."""

    utterances: int = 0
    speakers: int = 0
    seconds: float = 0.0
    seed: int = 0
    settings: dict[str, str | bool | int | float] = {}
    held_out: HeldOut | None = None
    machine_seconds: float = 0.0  # Of machine-labelled speech, beside the `seconds` transcribed.
    earlier_seconds: float = 0.0  # Of the model that this one continues, if any.

    @property
    def all_seconds(self) -> float:
        return self.seconds + self.machine_seconds + self.earlier_seconds


@dataclass(frozen=True)
class Model:
    front_end: FrontEnd
    network: Network
    phones: tuple[str, ...]
    tree: Tree
    lexicon: Lexicon
    lm: NGram
    decoding: Decoding
    provenance: Provenance = field(default_factory=Provenance)
    language: str | None = None  # A code such as "en", for saying numbers.

    def __post_init__(self) -> None:
        if not (
            self.network.bands == len(self.front_end.shape)
            and self.network.widths[-1] == self.tree.senone_count
            and self.tree.roots.shape == (len(self.phones), part_count(self.topology))
            and self.phones[SILENCE] == SILENCE_NAME
        ):
            raise ValueError("the front end, the network and the tree do not fit together")

    @property
    def topology(self) -> Topology:
        return topology_for(self.network.stride)

    @property
    def step_seconds(self) -> float:
        return self.network.stride / FRAMES_PER_SECOND

    def measured(self, result: HeldOut | None) -> Model:
        return replace(self, provenance=msgspec.structs.replace(self.provenance, held_out=result))

    def sounds_like(self, other: Model) -> bool:
        """Whether the two share a network, as a model and its copy with another LM do."""
        layers = self.network.layers, other.network.layers
        return len(layers[0]) == len(layers[1]) and all(
            a is b or np.array_equal(a.weights, b.weights) for a, b in zip(*layers, strict=True)
        )
