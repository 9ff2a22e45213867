"""Where torch should compute, and in which floating-point type."""

import logging

import torch


def best_device(index: int = 0) -> torch.device:
    if torch.cuda.is_available():
        try:  # It may be full, or too old for this torch.
            return torch.ones(1, device=torch.device("cuda", index)).sum().device
        except RuntimeError as error:
            logging.getLogger(__name__).warning("Not using the GPU: %s", error)
    return torch.device("cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it; elsewhere it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
