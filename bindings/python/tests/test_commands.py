import multiprocessing
import pickle
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from dask.distributed import Client

import pncrit
from pncrit import _native


def test_a_report_has_fields_text_and_a_plot(people, tmp_path):
    report = pncrit.check(people.rename(columns={"z": "<z>"}), "low ~ x + `<z>`", family="logistic", terms=True)
    assert (report.n, report.p, report.rows_dropped) == (398, 3, 2)
    assert list(report.parameters) == ["name", "estimate", "robust_se"]
    assert len(report.terms) == 2
    assert report.verdict in str(report).lower() and "(Intercept)" in report.summary()
    assert "<z>" not in report._repr_html_() and "<img" in report._repr_html_()
    report.plot().save(tmp_path / "risk.svg")
    assert (tmp_path / "risk.svg").read_text(encoding="utf-8").startswith("<svg")
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_the_first_order_has_no_c2(people):
    report = pncrit.check(people, "low ~ x", "logistic", first_order=True)
    assert report.c2 is None and "<svg" in report.plot().svg


def test_a_link_is_a_setting(people):
    report = pncrit.check(people, "low ~ x", "logistic", link="probit", resampling=False)
    assert report.log_likelihood == pytest.approx(smf.probit("low ~ x", people).fit(disp=0).llf)
    with pytest.raises(pncrit.UsageError, match="link"):
        pncrit.check(people, "cost ~ x", "gamma", link="probit")


def test_compare_uses_common_rows(people):
    found = pncrit.compare(people, ["gamma: cost ~ 1", "gamma: cost ~ x", "normal: cost ~ x"], alpha=0.1)
    assert [report.n for report in found.models] == [398] * 3
    assert found.preferred == 1 and found.table["difference"][1] == 0
    assert found.models[2].log_likelihood == pytest.approx(smf.ols("cost ~ x", people).fit().llf)
    assert "normal: cost ~ x" in str(found.models[2])


def test_bins_are_those_of_numpy(people):
    found = pncrit.bins(people, "z", bins=5, range=(0, 1))
    assert found.counts == list(np.histogram(people["z"], 5, (0, 1))[0])
    assert pncrit.bins(people["x"]).rows_dropped == 2


def test_a_plan_needs_more_rows_for_more_parameters():
    assert pncrit.plan(10, prevalence=0.3, auc=0.7).n_required > pncrit.plan(5, prevalence=0.3, auc=0.7).n_required
    with pytest.raises(pncrit.UsageError):
        pncrit.plan(5, auc=0.7)


def test_draws_of_a_normal_model_give_its_c1():
    random = np.random.default_rng(2)
    data = random.normal(size=500)
    chains = [random.normal(data.mean(), data.std(), 50_000) for _ in range(2)]
    report = pncrit.draws({"x": data, "xx": data**2}, [{"xx": it**2, "x": it, "lp": it} for it in chains])
    assert report.c1 == pytest.approx(pncrit.check({"x": data}, "x ~ 1", "normal").c1, rel=0.03)


def test_maxent_takes_reference_rows(people):
    rows = people[["z", "share"]]
    report = pncrit.check(rows[:300], "~ z + share", "maxent", reference=rows[100:], precision=0.1, resampling=False)
    assert (report.n, report.p) == (300, 2)


def study(people, **options):
    return pncrit.simulate(people, "cost ~ x + group", "gamma", n=[60, 120], replicates=200, seed=5, **options)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "start", [ThreadPoolExecutor, lambda workers: ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))]
)
def test_an_executor_gives_the_same_study(people, start):
    whole = study(people)
    with start(2) as executor:
        assert study(people, executor=executor, parts=7).to_dict() == whole.to_dict()
    assert isinstance(whole.rows, pd.DataFrame) and list(whole.rows["n"]) == [60, 120]


def test_dask_gives_the_same_study(people):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        assert study(people, executor=client.get_executor()).to_dict() == study(people).to_dict()


@pytest.mark.parametrize(
    ("error", "words", "formula", "family", "settings"),
    [
        (pncrit.UsageError, "did you mean", "low ~ x", "logistc", {}),
        (pncrit.UsageError, "family", "low ~ x", None, {}),
        (pncrit.UsageError, "alpha", "low ~ x", "logistic", {"alpha": 2}),
        (pncrit.UsageError, "finite", "low ~ x", "logistic", {"alpha": np.nan}),
        (TypeError, "alpa", "low ~ x", "logistic", {"alpa": 0.1}),
        (pncrit.FormulaError, "did you mean", "low ~ grop", "logistic", {}),
        (pncrit.DataError, "3 values", "low ~ x", "logistic", {"frequency_weights": [1, 2, 3]}),
        (pncrit.FitError, "separat", "low ~ I(low + z / 9)", "logistic", {}),
        (pncrit.LimitError, "memory", "low ~ x", "logistic", {"memory": 1e-9}),
    ],
)
def test_errors_are_typed(people, error, words, formula, family, settings):
    with pytest.raises(error, match=words):
        pncrit.check(people, formula, family, **settings)


def test_an_error_has_its_row_even_after_pickling():
    with pytest.raises(pncrit.Error) as caught:
        pncrit.check({"y": [1, None, 2, -1, 4]}, "y ~ 1", "poisson")
    assert pickle.loads(pickle.dumps(caught.value)).row == 3


def test_a_panic_is_an_exception(people):
    with pytest.raises(pncrit.InternalError):
        _native.run('{"command": {"check": {"first_order": false, "terms": false}}}', [])
    assert pncrit.check(people, "cost ~ z", "normal").n == 400


def test_ctrl_c_stops_a_study_while_other_threads_run(people):
    # The timer can fire only if the GIL is free.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pncrit.simulate(people, "cost ~ x", "gamma", n=5000, replicates=10**7)
    assert pncrit.check(people, "cost ~ z", "normal").n == 400
