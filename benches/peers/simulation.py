#!/usr/bin/env python3
"""Times the simulation studies that a user would write in Python. Needs numpy, scipy and statsmodels.

    simulation.py simulate-gamma N | simulate-logistic P N

Each replicate resamples N of 1,000 rows, refits the model, and measures the divergence from the fit to
all the rows. Prints one JSON object: each peer's best seconds per replicate. The peers must agree.
"""

import json
import sys
import timeit
from collections.abc import Callable

import numpy as np
import statsmodels.api as sm
from scipy import stats
from scipy.special import digamma, expit, gammaln, zeta

POPULATION = 1000
# From the resampled row numbers, one replicate on each line, to the losses.
Losses = Callable[[np.ndarray], np.ndarray]
# Each peer, with the batch of replicates at which it is quickest.
Peers = dict[str, tuple[Losses, int]]
rng = np.random.default_rng(1)


def simulate_gamma() -> Peers:
    x = np.exp(0.5 * rng.normal(size=POPULATION))
    # One complex array gathers and sums both statistics at once.
    statistics = x + 1j * np.log(x)
    best_shape, _, best_scale = stats.gamma.fit(x, floc=0)
    mean_log = np.log(x).mean()

    def cross_entropy(shape: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return gammaln(shape) + shape * np.log(scale) - shape * mean_log + x.mean() / scale

    least = cross_entropy(best_shape, best_scale)

    def loop(samples: np.ndarray) -> np.ndarray:
        shape, _, scale = np.transpose([stats.gamma.fit(x[rows], floc=0) for rows in samples])
        return cross_entropy(shape, scale) - least

    def vectorised(samples: np.ndarray) -> np.ndarray:
        means = statistics.take(samples).mean(1)
        gap = np.log(means.real) - means.imag
        shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(2):
            shape -= (np.log(shape) - digamma(shape) - gap) / (1 / shape - zeta(2, shape))
        return cross_entropy(shape, means.real / shape) - least

    return {"scipy loop": (loop, 200), "numpy vectorised": (vectorised, 1000)}


def simulate_logistic(p: int) -> Peers:
    x = np.c_[np.ones(POPULATION), rng.normal(size=(POPULATION, p - 1))]
    chance = expit(x @ rng.normal(size=p) / p**0.5 + 0.3 * x[:, 1] ** 2)
    y = (rng.random(POPULATION) < chance).astype(float)
    best = sm.Logit(y, x).fit(disp=0).params
    moments = expit(x @ best) @ x / POPULATION

    def cross_entropy(beta: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(beta @ x.T)).mean(-1) - beta @ moments

    least = cross_entropy(best)

    def loop(samples: np.ndarray) -> np.ndarray:
        fits = [sm.Logit(y[rows], x[rows], check_rank=False).fit(best, disp=0) for rows in samples]
        return cross_entropy(np.array([fit.params for fit in fits])) - least

    def vectorised(samples: np.ndarray) -> np.ndarray:
        design, response = x.take(samples, axis=0), y.take(samples)[:, None]
        turned = np.ascontiguousarray(design.transpose(0, 2, 1))
        beta = np.tile(best, (len(samples), 1, 1))
        for _ in range(25):
            mean = 1 / (1 + np.exp(-(beta @ turned)))
            score = ((response - mean) @ design).transpose(0, 2, 1)
            step = np.linalg.solve((turned * (mean * (1 - mean))) @ design, score)
            beta += step.transpose(0, 2, 1)
            if (step * score).sum(1).max() < 1e-7 * samples.shape[1]:
                break
        return cross_entropy(beta[:, 0]) - least

    return {"statsmodels loop": (loop, 50), "numpy vectorised": (vectorised, 100)}


def seconds_per_replicate(losses: Losses, batch: int, n: int) -> float:
    timer = timeit.Timer(lambda: losses(rng.integers(POPULATION, size=(batch, n))))
    return min(timer.repeat(repeat=40, number=1)) / batch


def main() -> None:
    match sys.argv[1:]:
        case ["simulate-gamma", n]:
            peers = simulate_gamma()
        case ["simulate-logistic", p, n]:
            peers = simulate_logistic(int(p))
        case _:
            sys.exit(__doc__)
    samples = rng.integers(POPULATION, size=(10, int(n)))
    first, second = (losses(samples) for losses, _ in peers.values())
    np.testing.assert_allclose(first, second, rtol=1e-5)
    times = {name: seconds_per_replicate(*peer, int(n)) for name, peer in peers.items()}
    print(json.dumps({"workload": " ".join(sys.argv[1:]), **times}))


if __name__ == "__main__":
    main()
