#!/usr/bin/env python3
"""Times the formulas of ../workloads/contractions.rs in NumPy, opt_einsum and JAX, on the same inputs.

    contractions.py WORKLOAD SIZE...

Prints one JSON object: each peer's best seconds per call, and the digest of the result, on which the
peers must agree. Planning, JIT compilation and the packing of inputs are not timed.
"""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import opt_einsum as oe

from formulas import Monomial, corollary1, theorem1
from inputs import antisymmetric, covariance, dense, digest, symmetric, tensor
from peers import best_seconds, corollary_by_hand

# An array of NumPy or of JAX.
Array = Any
Einsum = Callable[..., Array]
Peers = dict[str, Callable[[], Array]]


@functools.cache
def plan(subscripts: str, *shapes: tuple[int, ...]) -> Einsum:
    return oe.contract_expression(subscripts, *shapes, optimize="dp")


def einsum_peers(formula: Callable[..., Array], *operands: np.ndarray) -> Peers:
    """The formula takes an einsum and then the operands."""

    def einsum(backend: str) -> Einsum:
        return lambda subscripts, *arrays: plan(subscripts, *(a.shape for a in arrays))(*arrays, backend=backend)

    in_numpy, jitted = einsum("numpy"), jax.jit(functools.partial(formula, einsum("jax")))
    on_device = [jnp.asarray(operand) for operand in operands]
    return {"opt_einsum": lambda: formula(in_numpy, *operands), "jax": lambda: np.asarray(jitted(*on_device))}


def one_term(subscripts: str, *operands: np.ndarray) -> Peers:
    return einsum_peers(lambda einsum, *arrays: einsum(subscripts, *arrays), *operands)


def merged(terms: list[Monomial], tensors: dict[str, np.ndarray]) -> list[Monomial]:
    """Adds up monomials of equal value, as a careful user would on paper."""
    classes: dict[str, Monomial] = {}
    for c, names, subscripts in terms:
        key = f"{oe.contract(subscripts, *(tensors[n] for n in names)):.8e}"
        total, names, subscripts = classes.get(key, (0.0, names, subscripts))
        classes[key] = (total + c, names, subscripts)
    return list(classes.values())


def polynomial(terms: list[Monomial], tensors: dict[str, np.ndarray]) -> Peers:
    fewer = merged(terms, tensors)

    def total(einsum: Einsum, *arrays: Array) -> Array:
        named = dict(zip(tensors, arrays, strict=True))
        return sum(c * einsum(subscripts, *(named[n] for n in names)) for c, names, subscripts in fewer)

    return einsum_peers(total, *tensors.values())


def corollary_dense(p: int) -> Peers:
    t = {"A": np.linalg.inv(covariance(2, p)), "G": covariance(1, p)}
    t |= {"K3": symmetric(3, p, 3), "K3s": symmetric(4, p, 3), "K4s": symmetric(5, p, 4)}
    return polynomial(corollary1(), t) | {"numpy by hand": lambda: corollary_by_hand(*t.values())}


def theorem_dense(p: int) -> Peers:
    t = {name: covariance(seed, p) for seed, name in enumerate(("G", "Gt", "Gs"), 1)}
    patterns = {"L3": "aaa", "L111": "aaa", "T3": "aaa", "L4": "aaaa", "T4": "aaaa"}
    patterns |= {"L21": "aab", "L31": "aaab", "L22": "aaAA", "L211": "aabb"}
    for seed, (name, pattern) in enumerate(patterns.items(), 4):
        t[name] = tensor(seed, pattern, *[p] * len(pattern))
    return polynomial(theorem1(), t | {"A": np.linalg.inv(t["Gt"])})


def product(m: int, k: int, n: int) -> Peers:
    a, b = dense(1, m, k), dense(2, k, n)
    return one_term("ij,jk->ik", a, b) | {"numpy by hand": lambda: a @ b}


def batched_product(batch: int, p: int) -> Peers:
    a, b = dense(1, batch, p, p), dense(2, batch, p, p)
    return one_term("qij,qjk->qik", a, b) | {"numpy by hand": lambda: a @ b}


def rotated(x: np.ndarray, c: np.ndarray) -> Peers:
    def by_hand() -> np.ndarray:
        result = x
        for _ in range(4):  # contracts the first slot and moves it last
            result = result.reshape(len(c), -1).T @ c
        return result.reshape(x.shape)

    return one_term("abcd,ai,bj,ck,dl->ijkl", x, c, c, c, c) | {"numpy by hand": by_hand}


def basis_change(p: int) -> Peers:
    return rotated(dense(1, p, p, p, p), dense(2, p, p))


def symmetric_basis_change(p: int) -> Peers:
    return rotated(tensor(1, "aaAA", p, p, p, p), dense(2, p, p))


def fock(n: int) -> Peers:
    integrals, density = tensor(1, "aaAA", n, n, n, n), symmetric(2, n, 2)

    def formula(einsum: Einsum, s: Array, d: Array) -> Array:
        return 2 * einsum("ijkl,kl->ij", s, d) - einsum("ikjl,kl->ij", s, d)

    def by_hand() -> np.ndarray:
        # By the symmetry, the two summed slots of the exchange term can be taken as neighbours.
        coulomb = integrals.reshape(n * n, -1) @ density.ravel()
        return 2 * coulomb.reshape(n, n) - density.ravel() @ integrals.reshape(n, n * n, n)

    return einsum_peers(formula, integrals, density) | {"numpy by hand": by_hand}


def cluster_tensors(o: int, v: int) -> list[np.ndarray]:
    """The integrals oooo, oovv, vvvv and ovvo, and the doubles amplitudes."""
    oooo, oovv, vvvv, t2 = (
        antisymmetric(seed, a, a, b, b) for seed, (a, b) in enumerate([(o, o), (o, v), (v, v), (o, v)], 1)
    )
    return [oooo, oovv, vvvv, dense(5, o, v, v, o), t2]


def p_ij(x: Array) -> Array:
    return x - x.transpose(1, 0, 2, 3)


def p_ab(x: Array) -> Array:
    return x - x.transpose(0, 1, 3, 2)


def ccsd_doubles(o: int, v: int) -> Peers:
    def formula(einsum: Einsum, oooo: Array, oovv: Array, vvvv: Array, ovvo: Array, t2: Array, t1: Array) -> Array:
        tau = t2 + p_ab(t1[:, None, :, None] * t1[None, :, None, :])
        ladders = einsum("ijcd,abcd->ijab", tau, vvvv) + einsum("klij,klab->ijab", oooo, tau)
        return oovv + 0.5 * ladders + p_ij(p_ab(einsum("kbcj,ikac->ijab", ovvo, t2)))

    return einsum_peers(formula, *cluster_tensors(o, v), dense(6, o, v))


def ccd_rings(einsum: Einsum, oovv: Array, ovvo: Array, t2: Array) -> Array:
    """All of the CCD residual but its ladders, factored as in the textbooks."""
    dressed = ovvo + 0.5 * einsum("klcd,jlbd->kbcj", oovv, t2)
    holes = einsum("li,ljab->ijab", einsum("klcd,ikdc->li", oovv, t2), t2)
    particles = einsum("ijdb,da->ijab", t2, einsum("klcd,lkac->da", oovv, t2))
    return oovv + p_ij(p_ab(einsum("kbcj,ikac->ijab", dressed, t2))) - 0.5 * (p_ij(holes) + p_ab(particles))


def ccd(o: int, v: int) -> Peers:
    """By hand, the ladders are computed on the distinct pairs only."""

    def formula(einsum: Einsum, oooo: Array, oovv: Array, vvvv: Array, ovvo: Array, t2: Array) -> Array:
        dressed = oooo + 0.5 * einsum("klcd,ijcd->klij", oovv, t2)
        ladders = einsum("ijcd,abcd->ijab", t2, vvvv) + einsum("klij,klab->ijab", dressed, t2)
        return 0.5 * ladders + ccd_rings(einsum, oovv, ovvo, t2)

    oooo, oovv, vvvv, ovvo, t2 = cluster_tensors(o, v)
    oo, vv = np.tril_indices(o, -1), np.tril_indices(v, -1)
    small_oooo, small_oovv, small_vvvv, small_t2 = (
        np.ascontiguousarray(x[rows][:, *columns])
        for x, rows, columns in [(oooo, oo, oo), (oovv, oo, vv), (vvvv, vv, vv), (t2, oo, vv)]
    )

    def einsum(subscripts: str, *arrays: np.ndarray) -> np.ndarray:
        return plan(subscripts, *(a.shape for a in arrays))(*arrays)

    def by_hand() -> np.ndarray:
        ladders = np.zeros_like(t2)
        dressed = small_oooo + small_oovv @ small_t2.T
        ladders[oo[0][:, None], oo[1][:, None], *vv] = small_t2 @ small_vvvv.T + dressed.T @ small_t2
        return p_ij(p_ab(ladders)) + ccd_rings(einsum, oovv, ovvo, t2)

    return einsum_peers(formula, oooo, oovv, vvvv, ovvo, t2) | {"numpy by hand": by_hand}


def df_mp2(o: int, v: int, auxiliary: int) -> Peers:
    factors, reciprocals = dense(1, auxiliary, o, v), dense(2, o, v, o, v)

    def energy(g: Array, r: Array) -> Array:
        return (g * r * (2 * g - g.transpose(0, 3, 2, 1))).sum()

    def by_hand() -> float:
        flat = factors.reshape(auxiliary, -1)
        return energy((flat.T @ flat).reshape(o, v, o, v), reciprocals)

    peers = einsum_peers(lambda einsum, b, r: energy(einsum("qia,qjb->iajb", b, b), r), factors, reciprocals)
    return peers | {"numpy by hand": by_hand}


def dmrg(bond: int, site: int, link: int) -> Peers:
    left, right = dense(1, bond, link, bond), dense(2, bond, link, bond)
    operator, state = dense(3, link, link, site, site), dense(4, bond, site, site, bond)
    return one_term("axc,astb,xysu,yztv,bzd->cuvd", left, state, operator, operator, right)


def mttkrp(n: int, rank: int) -> Peers:
    x, b, c = dense(1, n, n, n), dense(2, n, rank), dense(3, n, rank)

    def by_hand() -> np.ndarray:
        return x.reshape(n, -1) @ (b[:, None] * c).reshape(-1, rank)

    return one_term("ijk,jr,kr->ir", x, b, c) | {"numpy by hand": by_hand}


def cox_snell(p: int, n: int) -> Peers:
    columns, k2, k3 = dense(1, p, n), dense(2, n) + 1, dense(3, n)

    def formula(einsum: Einsum, x: Array, k2: Array, k3: Array) -> Array:
        a = x.__array_namespace__().linalg.inv(einsum("r,ir,jr->ij", k2, x, x) / n)
        return -0.5 / n * einsum("si,jk,r,ir,jr,kr->s", a, a, k3, x, x, x)

    def by_hand() -> np.ndarray:
        a = np.linalg.inv((columns * k2) @ columns.T / n)
        leverages = np.einsum("ir,ir->r", a @ columns, columns)
        return -0.5 / n * a @ (columns @ (k3 * leverages))

    return einsum_peers(formula, columns, k2, k3) | {"numpy by hand": by_hand}


def main() -> None:
    listed: list[Callable[..., Peers]] = [corollary_dense, theorem_dense, product, batched_product, basis_change]
    listed += [symmetric_basis_change, fock, ccsd_doubles, ccd, df_mp2, dmrg, mttkrp, cox_snell]
    workloads = {workload.__name__.replace("_", "-"): workload for workload in listed}
    if len(sys.argv) < 3 or sys.argv[1] not in workloads:
        sys.exit(f"{__doc__}\nThe workloads are {', '.join(workloads)}.")
    peers = workloads[sys.argv[1]](*map(int, sys.argv[2:]))
    values = [digest(call()) for call in peers.values()]
    np.testing.assert_allclose(values, values[0], rtol=1e-8)
    times = {name: best_seconds(call) for name, call in peers.items()}
    print(json.dumps({"workload": " ".join(sys.argv[1:]), "value": values[0], **times}))


if __name__ == "__main__":
    main()
