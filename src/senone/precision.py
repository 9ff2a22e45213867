"""Which floating-point type torch should compute in."""

import torch


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the CPU multiplies in it; elsewhere it is slower than float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
