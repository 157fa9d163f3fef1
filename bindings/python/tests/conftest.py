import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def people():
    random, n = np.random.default_rng(7), 400
    x, z = random.normal(size=n), random.uniform(size=n)
    frame = pd.DataFrame({"x": x, "z": z}, index=random.permutation(n) + 1000)
    frame["group"] = pd.Categorical(random.choice(["a", "b", "c"], n), ["c", "a", "b"])
    frame["clinic"] = random.integers(40, size=n)
    frame["times"] = random.integers(1, 4, n)
    frame["cost"] = random.gamma(3, np.exp(0.3 * x))
    frame["low"] = random.binomial(1, 1 / (1 + np.exp(z - 0.6 * x)))
    frame["visits"] = random.poisson(np.exp(1 + 0.4 * x) * random.gamma(2, 0.5, n))
    frame["claims"] = frame["visits"] * random.binomial(1, 0.6, n)
    frame["grade"] = pd.cut(x + random.logistic(size=n), [-np.inf, -1, 1, np.inf], labels=["poor", "fair", "good"])
    frame["share"] = random.beta(2 * np.exp(0.3 * x), 3)
    frame["yes"] = random.binomial(5, 1 / (1 + np.exp(-0.4 * x)))
    frame["no"] = 5 - frame["yes"]
    frame.iloc[[3, 10], 0] = np.nan
    return frame
