"""The decision tree that maps each part of a triphone to its senone."""

from dataclasses import dataclass

import numpy as np

from senone.base.arrays import Bools, Ints
from senone.hmm.phones import BEGINS_WORD, ENDS_WORD, PLACE_BITS, SILENCE

# What the tree can ask about: the two neighbours, and the two flags as 0 or 1.
ASPECTS = range(4)


def contexts_of(left: Ints, phone: Ints, right: Ints) -> Ints:
    """Shape (ASPECTS, triphones), for placed phones between plain ones."""
    return np.stack((left, right, (phone & BEGINS_WORD) > 0, (phone & ENDS_WORD) > 0))


@dataclass(frozen=True)
class Tree:
    """Ties the parts of triphones into senones, by asking about their context.

    A link is the index of a node or, if negative, the complement (~) of a senone.
    """

    roots: Ints  # (phones, parts) links
    nodes: Ints  # (nodes, 4): the aspect asked about, the question, the links for no and for yes
    questions: Bools  # (questions, phones) sets of phones

    def __post_init__(self) -> None:
        if not (
            self.roots.ndim == 2
            and len(self.roots) > 1
            and self.nodes.shape[1:] == (4,)
            and self.questions.shape[1:] == (len(self.roots),)
        ):
            raise ValueError("the shapes of the tree do not agree")
        aspect, question, links = self.nodes[:, 0], self.nodes[:, 1], self.nodes[:, 2:]
        forward = (links < 0) | (links > np.arange(len(links))[:, None])
        every_link = np.sort(np.concatenate((self.roots, links), axis=None))
        if not (
            np.isin(aspect, ASPECTS).all()
            and ((question >= 0) & (question < len(self.questions))).all()
            and forward.all()
            and np.array_equal(every_link, np.arange(-self.senone_count, len(self.nodes)))
        ):
            raise ValueError("the links of the tree do not form a tree")

    @staticmethod
    def monophone(phones: int, parts: int) -> Tree:
        roots = ~np.arange(phones * parts, dtype=np.int32).reshape(phones, parts)
        return Tree(roots, np.zeros((0, 4), np.int32), np.zeros((0, phones), bool))

    @property
    def senone_count(self) -> int:
        return self.roots.size + len(self.nodes)

    @property
    def pause_senones(self) -> Ints:
        silence = np.array([SILENCE])
        senones: Ints = self.senones(silence, silence, silence)[0]
        return senones

    def senones(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        """Shape (triphones, parts), for placed phones between plain ones."""
        links = self.roots[phone >> PLACE_BITS]
        contexts = contexts_of(left, phone, right)
        triphone, part = np.nonzero(links >= 0)
        while len(triphone):
            nodes = self.nodes[links[triphone, part]]
            yes = self.questions[nodes[:, 1], contexts[nodes[:, 0], triphone]]
            links[triphone, part] = reached = np.where(yes, nodes[:, 3], nodes[:, 2])
            triphone, part = triphone[reached >= 0], part[reached >= 0]
        return np.asarray(~links)
