#!/usr/bin/env python3
"""Times what a user would run instead of pncrit. Needs: pip install numpy scipy opt_einsum jax

    peers.py corollary-draws P N DRAWS | logistic P N | log-partition P

Prints one JSON object: each peer's best seconds per call. Planning and JIT compilation are not
timed. Pin the process (taskset -c 0) for one-thread figures, and unset OPENBLAS_CORETYPE and
OPENBLAS_L2_SIZE where they are set.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import opt_einsum as oe
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.special import expit

jax.config.update("jax_enable_x64", True)
Peers = dict[str, Callable[[], float]]
rng = np.random.default_rng(1)


def random_tensor(p: int, *groups: int) -> np.ndarray:
    """Symmetric within each group of consecutive slots."""
    vectors = [v for g in groups for v in [rng.normal(size=(8, p))] * g]
    slots = "ijkl"[: len(vectors)]
    return np.ascontiguousarray(oe.contract(",".join("a" + s for s in slots) + "->" + slots, *vectors))


def random_covariance(p: int) -> np.ndarray:
    root = rng.normal(size=(p, 3 * p))
    return root @ root.T / (3 * p)


def corollary_by_hand(a: np.ndarray, g: np.ndarray, k3: np.ndarray, k3s: np.ndarray, k4s: np.ndarray) -> float:
    p = len(a)

    def rotate(t: np.ndarray, m: np.ndarray) -> np.ndarray:  # contracts the first slot and moves it last
        return t.reshape(p, -1).T @ m

    m = a @ g @ a
    once = rotate(k3s, a)
    trace = m.ravel() @ k3s.reshape(-1, p)
    t1 = np.vdot(rotate(rotate(once, a), a), k3)
    t2 = trace @ a @ trace + 2 * np.vdot(rotate(rotate(once, m), m), k3s)
    t3 = 3 * m.ravel() @ k4s.reshape(p * p, -1) @ m.ravel()
    return (-8 * t1 + 9 * t2 - 3 * t3) / 24


def third_moment(z: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Mean of weight * z (x) z (x) z over rows, by cache-sized GEMMs on a third of the entries."""
    n, p = z.shape
    out = np.zeros((p, p, p))
    for start in range(0, n, 2048):
        block = np.ascontiguousarray(z[start : start + 2048].T)
        lead = block if weight is None else block * weight[start : start + 2048]
        for a in range(p):
            out[a, a:, a:] += (block[a:] * lead[a]) @ block[a:].T
    for a in range(p):
        out[a:, a, a:] = out[a:, a:, a] = out[a, a:, a:]
    return out / n


def corollary_from_draws(data: np.ndarray, draws: np.ndarray) -> float:
    """Plug-in c2 in the frame where Gt = I and G is diagonal; never forms a fourth-order tensor."""
    y, z = data - data.mean(0), draws - draws.mean(0)
    lam, frame = eigh(y.T @ y / len(y), z.T @ z / len(z))
    y, z = y @ frame, z @ frame
    k3s = third_moment(z)
    trace = np.einsum("a,aac->c", lam, k3s)
    t1 = np.vdot(third_moment(y), k3s)
    t2 = trace @ trace + 2 * lam @ (k3s**2).sum(2) @ lam
    t3 = 3 * (np.mean((z**2 @ lam) ** 2) - lam.sum() ** 2 - 2 * lam @ lam)
    return (-8 * t1 + 9 * t2 - 3 * t3) / 24


def corollary_draws(p: int, n: int, count: int) -> Peers:
    data, draws = rng.gamma(3, size=(n, p)), rng.gamma(3, size=(count, p))
    return {"numpy by hand": lambda: corollary_from_draws(data, draws)}


def logistic_by_hand(x: np.ndarray, y: np.ndarray) -> float:
    """Newton fit, then Theorem 1 reduced on paper for a canonical link."""
    n, beta = len(y), np.zeros(x.shape[1])
    for _ in range(50):
        mean = expit(x @ beta)
        k2 = mean * (1 - mean)
        scaled = x * np.sqrt(k2)[:, None]
        information = scaled.T @ scaled
        step = cho_solve(cho_factor(information), x.T @ (y - mean))
        beta += step
        if step @ information @ step < 1e-16 * n:
            break
    r, k3, k4 = y - mean, k2 * (1 - 2 * mean), k2 * (1 - 6 * k2)
    scaled = x * r[:, None]
    lam, frame = eigh(scaled.T @ scaled / n, information / n)
    z = x @ frame
    h, q = np.einsum("ti,ti->t", z, z), z**2 @ lam
    c, d, e = (third_moment(z, w) for w in (k3, k2 * r, r**3))
    trace_c, trace_d = np.einsum("a,aac->c", lam, c), np.einsum("aac->c", d)
    return (
        np.mean(-k2 * r**2 * h * h + 1.5 * k2**2 * h * q - 1.5 * k3 * r * h * q - 3 / 8 * k4 * q * q)
        - 0.5 * lam.sum()
        + 1.5 * trace_d @ trace_d
        + 1.5 * np.vdot(d, d)
        + 1.5 * trace_c @ trace_d
        + 3 * lam @ (c * d).sum((1, 2))
        - np.vdot(c, e) / 3
        + 3 / 8 * (trace_c @ trace_c + 2 * lam @ (c**2).sum(2) @ lam)
    )


def logistic(p: int, n: int) -> Peers:
    x = np.c_[np.ones(n), rng.normal(size=(n, p - 1))]
    y = (rng.random(n) < expit(x @ rng.normal(size=p) / p**0.5 + 0.3 * x[:, 1] ** 2)).astype(float)
    return {"numpy by hand": lambda: logistic_by_hand(x, y)}


def log_partition(p: int) -> Peers:
    """From Psi = ln(1 + sum exp theta) and the data's G and K3 to c2, by automatic differentiation."""

    def psi(theta):
        return jnp.log1p(jnp.exp(theta).sum())

    @jax.jit
    def c2(theta, g, k3):
        hessian = jax.hessian(psi)
        a = jnp.linalg.inv(hessian(theta))
        m, k3s = a @ g @ a, jax.jacfwd(hessian)(theta)
        trace = jnp.einsum("ijk,ij->k", k3s, m)
        t1 = jnp.einsum("ijk,ia,jb,kc,abc->", k3s, a, a, a, k3)
        t2 = trace @ a @ trace + 2 * jnp.einsum("ijk,ia,jb,kc,abc->", k3s, a, m, m, k3s)
        t3 = 3 * jnp.vdot(m, jax.hessian(lambda t: jnp.vdot(m, hessian(t)))(theta))
        return (-8 * t1 + 9 * t2 - 3 * t3) / 24

    inputs = [jnp.asarray(v) for v in (rng.normal(size=p), random_covariance(p), random_tensor(p, 3))]
    return {"jax": lambda: float(c2(*inputs))}


def best_seconds(call: Callable[[], object]) -> float:
    best, deadline = float("inf"), time.perf_counter() + 1
    for done in itertools.count(1):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
        if done >= 3 and time.perf_counter() > deadline:
            break
    return best


if __name__ == "__main__":
    workloads: list[Callable[..., Peers]] = [corollary_draws, logistic, log_partition]
    by_name = {w.__name__.replace("_", "-"): w for w in workloads}
    if len(sys.argv) < 3 or sys.argv[1] not in by_name:
        sys.exit(__doc__)
    peers = by_name[sys.argv[1]](*map(int, sys.argv[2:]))
    print(json.dumps({"workload": " ".join(sys.argv[1:])} | {k: best_seconds(c) for k, c in peers.items()}))
