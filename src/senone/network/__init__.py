"""The integer network: int8 weights, power-of-two activations, and the kernel that runs them."""

from senone.network.dot import INSTRUCTIONS
from senone.network.layers import Layer, Network, Tap
from senone.network.stream import NetworkStream, Program, pack, stack_frames

__all__ = [
    "INSTRUCTIONS",
    "Layer",
    "Network",
    "NetworkStream",
    "Program",
    "Tap",
    "pack",
    "stack_frames",
]
