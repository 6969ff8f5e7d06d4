"""Rounds the weights of a network to fewer bits, for a smaller file."""

import numpy as np


def quantize(weights: np.ndarray, bits: int) -> tuple[np.ndarray, np.float32]:
    """Returns numbers of that many bits, and the scale that turns them back into weights.

    The steps are even, because it is a weight's absolute error that counts in a sum. The smallest weights become 0.
    """
    if bits == 32:
        return weights, np.float32(1)
    scale = np.float32(max(weights.max(), -weights.min()) / (2 ** (bits - 1) - 1) or 1)
    return np.rint(weights / scale).astype(f"int{bits}"), scale
