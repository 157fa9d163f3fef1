"""Theorem 1 and Corollary 1 as lists of monomials: (coefficient, tensor names, einsum subscripts)."""

import re
from fractions import Fraction
from pathlib import Path

Monomial = tuple[float, list[str], str]

THEOREM1_TEXT = Path(__file__).with_name("theorem1.txt")
HEADS = {"V": (1 / 2, "Gs[ij]"), "S": (-1 / 6, "T3[ijk]"), "K": (-1 / 24, "T4[ijkl]")}


def monomial(coefficient: float, product: str) -> Monomial:
    factors = re.findall(r"(\w+)\[(\w+)\]", product)
    return coefficient, [name for name, _ in factors], ",".join(i for _, i in factors) + "->"


def theorem1() -> list[Monomial]:
    """The 79 monomials of c2 as printed."""
    terms = []
    for line in THEOREM1_TEXT.read_text().splitlines():
        if parts := re.match(r"([VSK]) \+= (\S+) (.*)\((.*)\)", line):
            weight, head = HEADS[parts[1]]
            for sign, product in re.findall(r"([+-]?)([^+-]+)", parts[4]):
                coefficient = weight * Fraction(parts[2]) * (-1 if sign == "-" else 1)
                terms.append(monomial(coefficient, f"{head} {parts[3]} {product}"))
    return terms


def corollary1() -> list[Monomial]:
    """The 7 monomials of c2 as printed."""
    squared = "A[ko] A[lu] A[sv] A[tw] A[hm] K3s[lmo] K3s[sth] "
    quartic = "A[kw] A[ls] A[mu] A[tv] K4s[lmtw] "
    return [
        monomial(-8 / 24, "A[uk] A[ls] A[mt] K3[kst] K3s[lmu]"),
        *(monomial(9 / 24, squared + g) for g in ("G[ku] G[vw]", "G[kv] G[uw]", "G[kw] G[uv]")),
        *(monomial(-3 / 24, quartic + g) for g in ("G[ks] G[uv]", "G[ku] G[sv]", "G[kv] G[su]")),
    ]
