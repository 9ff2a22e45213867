"""What a run takes from an earlier model, in parts that can be taken without one another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from senone.features import FrontEnd
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lm import NGram
from senone.model.model import Decoding, Model
from senone.network import Network
from senone.training.recipe import Recipe

# A part, and another that it means nothing without.
_NEEDS = (
    ("weights", "front_end"),
    ("aligner", "front_end"),
    ("aligner", "phones"),
    ("tree", "phones"),
    ("anchor", "weights"),
    ("anchor", "tree"),
    ("baseline", "aligner"),
)


class Weights(NamedTuple):
    network: Network
    settings: Mapping[str, Any]  # Of the recipe that trained it.
    decoding: Decoding  # As tuned for its output layer.

    @staticmethod
    def of(model: Model) -> Weights:
        return Weights(model.network, model.provenance.settings, model.decoding)


@dataclass(frozen=True)
class Transfer:
    """A part that is None is learnt from the new corpus, or done without."""

    front_end: FrontEnd | None = None
    phones: tuple[str, ...] | None = None
    lexicon: Lexicon | None = None  # The user's entries are added to it.
    lm: NGram | None = None  # Unless the user gives one.
    language: str | None = None
    aligner: Model | None = None  # Aligns the transcripts, in place of GMMs.
    tree: Tree | None = None
    weights: Weights | None = None  # Without the tree, only the hidden layers are kept.
    anchor: Network | None = None  # Training is held near its scores.
    baseline: Model | None = None  # The first teacher, and the result if nothing beats it.
    seconds: float = 0.0  # Of the speech that the weights have learnt from.

    def __post_init__(self) -> None:
        for part, needed in _NEEDS:
            if getattr(self, part) is not None and getattr(self, needed) is None:
                raise ValueError(f"the {part} cannot be taken without the {needed}")

    @staticmethod
    def everything(model: Model) -> Transfer:
        """To adapt `model` to more speech in its own language."""
        return Transfer(
            front_end=model.front_end,
            phones=model.phones,
            lexicon=model.lexicon,
            lm=model.lm,
            language=model.language,
            aligner=model,
            tree=model.tree,
            weights=Weights.of(model),
            anchor=model.network,
            baseline=model,
            seconds=model.provenance.all_seconds,
        )

    def check_allows(self, recipe: Recipe) -> None:
        """Refuse, before any work, settings that these parts have already fixed."""
        self.imposed_on(recipe)

    def imposed_on(self, recipe: Recipe) -> Recipe:
        if not self.weights:
            return recipe
        return recipe.inheriting(self.weights.settings, with_tree=self.tree is not None)

    def continuing(self, model: Model) -> Transfer:
        """To go on from `model`, which this run has made. The anchor stays where it was."""
        return replace(
            self,
            front_end=model.front_end,
            phones=model.phones,
            tree=model.tree,
            weights=Weights.of(model),
        )


FROM_NOTHING = Transfer()
