"""Data-parallel training of a two-layer network on synthetic data. Prints seconds for a step."""

import numpy as np
import numpy.typing as npt
from mpi4py import MPI

Array = npt.NDArray[np.float32]

WIDTH = 512  # 2 MiB of weights
BATCH = 32
STEPS = 6


def gradient(weights: Array, inputs: Array, targets: Array) -> Array:
    """Of the mean squared error."""
    hidden = np.maximum(inputs @ weights[0], 0)
    error = (hidden @ weights[1] - targets) / BATCH
    first = inputs.T @ ((error @ weights[1].T) * (hidden > 0))
    both: Array = np.stack([first, hidden.T @ error]).astype(np.float32)
    return both


def main() -> None:
    world = MPI.COMM_WORLD
    random = np.random.default_rng(world.rank)
    weights = random.standard_normal((2, WIDTH, WIDTH), dtype=np.float32) / np.float32(WIDTH)
    world.Bcast(weights)
    times = []
    for _ in range(STEPS):
        start = MPI.Wtime()
        inputs = random.standard_normal((BATCH, WIDTH), dtype=np.float32)
        step = gradient(weights, inputs, np.tanh(inputs))
        world.Allreduce(MPI.IN_PLACE, step)
        weights -= np.float32(0.01 / world.size) * step
        times.append(MPI.Wtime() - start)
    if world.rank == 0:
        print(f"training step {np.median(times) * 1e6:.0f}")


if __name__ == "__main__":
    main()
