"""The HMM states of a phone."""

from typing import NamedTuple


class State(NamedTuple):
    """The part of its phone that an HMM state emits on entry, and on each further step if any."""

    entry: int
    loop: int  # Or NO_LOOP.


NO_LOOP = -1
Topology = tuple[State, ...]

THREE_STATE: Topology = (State(0, 0), State(1, 1), State(2, 2))
# At a low frame rate a phone must fit in one step. Its first step still has its own senone.
ONE_STATE: Topology = (State(0, 1),)


def topology_for(stride: int) -> Topology:
    return THREE_STATE if stride == 1 else ONE_STATE


def part_count(topology: Topology) -> int:
    return topology[-1].loop + 1
