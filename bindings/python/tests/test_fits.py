import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import pncrit

families, links = sm.families, sm.families.links

MODELS = {
    "ols": lambda d: smf.ols("cost ~ x * group", d),
    "logit": lambda d: smf.logit("low ~ x + C(times)", d),
    "probit": lambda d: smf.probit("low ~ x + z", d),
    "poisson": lambda d: smf.poisson("visits ~ 0 + group + x", d, exposure=d["times"], offset=d["z"]),
    "negative binomial": lambda d: smf.negativebinomial("visits ~ x", d),
    "cloglog": lambda d: smf.glm("low ~ x", d, family=families.Binomial(links.CLogLog())),
    "trials": lambda d: smf.glm("yes + no ~ x", d, family=families.Binomial()),
    "gamma": lambda d: smf.glm("cost ~ x", d, family=families.Gamma(links.Log())),
    "beta": lambda d: BetaModel.from_formula("share ~ z", d, exog_precision_formula="~ times"),
    "mnlogit": lambda d: smf.mnlogit("times ~ x", d),
    "ordered": lambda d: OrderedModel.from_formula("grade ~ x + z", d.dropna(), distr="logit"),
}


def fit_of(model, **options):
    if isinstance(model, sm.OLS):
        return model.fit(**options)
    return model.fit(method="newton", disp=0, maxiter=100, **options)


def coefficients(fit, values):
    """Those of the mean, which both sides put first and on the same scale."""
    return np.asarray(values).T.ravel()[: fit.model.exog.shape[1] * (getattr(fit.model, "J", 2) - 1)]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("is_clustered", [False, True])
def test_estimates_and_errors_are_those_of_statsmodels(people, kind, is_clustered):
    model = MODELS[kind](people)
    if is_clustered:
        groups = people.loc[model.data.row_labels, "clinic"].to_numpy()
        fit = fit_of(model, cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
        report = pncrit.check(fit_of(MODELS[kind](people)), cluster="clinic", resampling=False)
        assert pncrit.check(fit, resampling=False).c1 == pytest.approx(report.c1)
    else:
        fit = fit_of(model, cov_type="HC0")
        report = pncrit.check(fit, resampling=False)
    estimates = coefficients(fit, fit.params)
    found = report.parameters[: len(estimates)]
    assert_allclose(found["estimate"], estimates, rtol=1e-5)
    assert_allclose(found["robust_se"], coefficients(fit, fit.bse), rtol=1e-4)


@pytest.mark.parametrize("model", [sm.ZeroInflatedPoisson, sm.ZeroInflatedNegativeBinomialP])
def test_zero_inflated_fits_reach_the_same_likelihood(people, model):
    rows = people.dropna()
    fit = model(rows["claims"], sm.add_constant(rows[["x"]]), exog_infl=sm.add_constant(rows[["z"]]))
    fit = fit.fit(disp=0, maxiter=500, gtol=1e-8)
    report = pncrit.check(fit, resampling=False)
    assert report.log_likelihood == pytest.approx(fit.llf, abs=1e-5)
    assert report.parameters["name"][1] == "x"


def test_a_fit_keeps_its_frequency_weights_and_dropped_rows(people):
    fit = smf.glm("visits ~ x", people, family=families.Poisson(), freq_weights=people["times"]).fit()
    report = pncrit.check(fit, resampling=False)
    assert (report.n, report.rows_dropped) == (people.dropna()["times"].sum(), 2)
    assert report.log_likelihood == pytest.approx(fit.llf)
    assert report.model == "poisson: visits ~ x"


def test_a_series_is_lined_up_with_a_fit_by_its_index(people):
    fit = smf.ols("cost ~ x", people).fit()
    given = ["times", people["times"].sort_index(), people["times"].to_numpy(), people.dropna()["times"].to_numpy()]
    assert len({pncrit.check(fit, frequency_weights=it, resampling=False).c1 for it in given}) == 1


@pytest.mark.parametrize(
    ("name", "fit"),
    [
        ("penalty", lambda d: smf.logit("low ~ x", d).fit_regularized(alpha=1, disp=0)),
        ("penalty", lambda d: smf.ols("cost ~ x", d).fit_regularized(alpha=0.1)),
        ("penalty", lambda d: smf.ols("cost ~ x", d).fit_regularized(alpha=0.1, refit=True)),
        ("constraints", lambda d: smf.glm("cost ~ x", d).fit_constrained("x = 0")),
        ("variance weights", lambda d: smf.wls("cost ~ z", d, weights=d["times"]).fit()),
        ("variance weights", lambda d: smf.glm("cost ~ z", d, var_weights=d["times"]).fit()),
        ("sqrt link", lambda d: smf.glm("visits ~ z", d, family=families.Poisson(links.Sqrt())).fit()),
        ("fixed alpha", lambda d: smf.glm("visits ~ z", d, family=families.NegativeBinomial(alpha=1)).fit()),
        ("NB2", lambda d: smf.negativebinomial("visits ~ z", d, loglike_method="nb1").fit(disp=0)),
        ("proportions", lambda d: smf.logit("share ~ z", d).fit(disp=0)),
        ("GEE", lambda d: smf.gee("cost ~ z", "clinic", d).fit()),
        ("RLM", lambda d: smf.rlm("cost ~ z", d).fit()),
    ],
)
def test_a_fit_that_cannot_be_reproduced_is_refused_by_name(people, name, fit):
    with pytest.raises(pncrit.UnsupportedFitError, match=name):
        pncrit.check(fit(people))
