#!/usr/bin/env python3
"""Times exponential families and tables as a user would assess them in Python. Needs numpy, scipy and jax.

    families.py gamma N | mvnormal D N | table CELLS | histogram N

Each goes from raw rows to c2. Prints one JSON object: each peer's best seconds per call.
"""

import json
import sys
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import digamma, zeta

from peers import Peers, best_seconds, corollary_by_hand, rng


def gamma(n: int) -> Peers:
    x = rng.gamma(3, 0.7, size=n)

    def by_hand() -> float:
        y = np.stack([np.log(x), x])
        mean = y.mean(1)
        spread = np.log(mean[1]) - mean[0]
        a = (1 + np.sqrt(1 + 4 * spread / 3)) / (4 * spread)
        for _ in range(4):
            a -= (np.log(a) - digamma(a) - spread) / (1 / a - zeta(2, a))
        b = a / mean[1]
        # A cumulant depends only on how many of its indices belong to x.
        k2, k3, k4 = (
            np.array(values)[np.indices((2,) * (len(values) - 1)).sum(0)]
            for values in (
                [zeta(2, a), 1 / b, a / b**2],
                [-2 * zeta(3, a), 0, 1 / b**2, 2 * a / b**3],
                [6 * zeta(4, a), 0, 0, 2 / b**3, 6 * a / b**4],
            )
        )
        y -= mean[:, None]
        return corollary_by_hand(np.linalg.inv(k2), y @ y.T / n, (y[:, None] * y) @ y.T / n, k3, k4)

    return {"numpy by hand": by_hand}


def mvnormal(d: int, n: int) -> Peers:
    x = jnp.asarray(rng.gamma(3, 0.7, size=(n, d)))
    i, j = np.tril_indices(d)

    def psi(theta: jax.Array) -> jax.Array:
        precision = jnp.zeros((d, d)).at[i, j].set(theta[d:]).at[j, i].set(theta[d:])
        return 0.5 * (theta[:d] @ jnp.linalg.solve(precision, theta[:d]) - jnp.linalg.slogdet(precision)[1])

    @jax.jit
    def c2(x: jax.Array) -> jax.Array:
        z = x - x.mean(0)
        z = z @ jnp.linalg.inv(jnp.linalg.cholesky(z.T @ z / n)).T
        y = jnp.hstack([z, -z[:, i] * z[:, j] * np.where(i == j, 0.5, 1)])
        theta, hessian = jnp.concatenate([jnp.zeros(d), (i == j) * 1.0]), jax.hessian(psi)
        a = jnp.linalg.inv(hessian(theta))
        y = (y - y.mean(0)) @ a
        m, k3s = y.T @ y / n, jax.jacfwd(hessian)(theta)
        trace = jnp.einsum("ijk,ij->k", k3s, m)
        t1 = jnp.einsum("ijk,ri,rj,rk->", k3s, y, y, y) / n
        t2 = trace @ a @ trace + 2 * jnp.einsum("ijk,ia,jb,kc,abc->", k3s, a, m, m, k3s)
        t3 = 3 * jnp.vdot(m, jax.hessian(lambda t: jnp.vdot(m, hessian(t)))(theta))
        return (-8 * t1 + 9 * t2 - 3 * t3) / 24

    return {"jax": lambda: float(c2(x))}


def table(cells: int) -> Peers:
    counts = np.round(rng.gamma(3, 7, size=cells))

    def by_hand() -> float:
        """Adds up c2, the likelihood and the risk's variance, which a report has too."""
        shares = counts[counts > 0] / counts.sum()
        inverse = 1 / shares
        total = inverse.sum()
        return float((total - 1) / 12 + shares @ np.log(shares) + shares @ (total - inverse**2) ** 2)

    return {"numpy by hand": by_hand}


def histogram(n: int) -> Peers:
    x = np.log(rng.uniform(1, 9, size=n))

    def by_hand() -> float:
        ordered = np.sort(x)
        for bins in range(int(0.04 * n) + 1, 1, -1):
            first = (bins - 1) / (2 * n)
            if first + (bins**2 - 1) / (12 * n**2) > 0.02:
                continue
            edges = np.linspace(ordered[0], ordered[-1], bins + 1)[1:-1]
            counts = np.diff(np.searchsorted(ordered, edges), prepend=0, append=n)
            if counts.all() and first + (c2 := (n * (1 / counts).sum() - 1) / 12) / n**2 <= 0.02:
                return float(c2)
        return np.nan

    return {"numpy by hand": by_hand}


if __name__ == "__main__":
    workloads: dict[str, Callable[..., Peers]] = {
        "gamma": gamma,
        "mvnormal": mvnormal,
        "table": table,
        "histogram": histogram,
    }
    if len(sys.argv) < 3 or sys.argv[1] not in workloads:
        sys.exit(__doc__)
    calls = workloads[sys.argv[1]](*map(int, sys.argv[2:]))
    times = {name: best_seconds(call) for name, call in calls.items()}
    print(json.dumps({"workload": " ".join(sys.argv[1:]), **times}))
