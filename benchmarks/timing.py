"""How every system is timed. The peers' environment imports this too."""

import os
import time

# Each timing is the best of this many runs, for metatd and for every peer.
TRAINING_RUNS = int(os.environ.get("METATD_TRAINING_RUNS", 1))
PREDICTION_RUNS = 3


def fastest(work, runs=1):
    """The result of `work`, and its best time in seconds."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)
