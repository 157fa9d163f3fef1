"""The inputs that ../workloads/inputs.rs makes, so that the results of the two sides can be compared."""

import itertools

import numpy as np

MODULUS = 10_007


def tensor(seed: int, pattern: str, *sizes: int) -> np.ndarray:
    """Scrambled numbers within ±1/2. Slots with one letter can be permuted, and so can the groups `aa` and `AA`."""
    axes = iter(np.indices(sizes, sparse=True))
    cubes = (np.arange(len(sizes) * MODULUS) ** 3 % MODULUS).astype(np.int32)
    total = np.zeros(sizes, np.int32)
    for letter, group in itertools.groupby(pattern):
        salt = 31 * seed + ord(letter.lower())
        total += cubes[sum(cubes[(next(axes) + salt) % MODULUS] for _ in group)]
    entries = total % MODULUS / (MODULUS - 1)
    entries -= 0.5
    return entries


def dense(seed: int, *sizes: int) -> np.ndarray:
    return tensor(seed, "abcd"[: len(sizes)], *sizes)


def symmetric(seed: int, p: int, order: int) -> np.ndarray:
    return tensor(seed, "a" * order, *[p] * order)


def antisymmetric(seed: int, *sizes: int) -> np.ndarray:
    """In the first two slots and in the last two."""
    i, j, a, b = np.indices(sizes, sparse=True)
    return np.sign(i - j) * np.sign(a - b) * tensor(seed, "aabb", *sizes)


def covariance(seed: int, p: int) -> np.ndarray:
    return symmetric(seed, p, 2) / p + np.eye(p)


def digest(result: np.ndarray | float) -> float:
    """One number that depends on every entry of a result, and on its place."""
    return float(np.vdot(result, dense(0, *np.shape(result))) if np.ndim(result) else result)
