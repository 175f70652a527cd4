"""Users' own tables: how they are read, split and learned from."""

import numpy as np
import pandas as pd
import pytest
from cases import run_local, small, strategy_of
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression, Ridge

import adaptnet as an
from adaptnet.experiment.problem import resolve

rng = np.random.default_rng(0)
X = (rng.standard_normal((301, 3)) @ rng.random((3, 3)) + rng.standard_normal((301, 3))) * [1, 50, 0.1] + [
    0,
    1000,
    5,
]
X = X.round(3)
Y = (X @ [1, 0.02, -5] + rng.standard_normal(301)).round(2)
TABLE = pd.DataFrame(X, columns=["pH", "free sulfur", "density"]).assign(quality=Y)
IS_GOOD = np.median(Y) < Y
RING = an.Network("ring", agents=6)


def experiment(data, **changes):
    return small(**dict(network=RING, data=data, cost=an.LeastSquares()) | changes)


def rows(data, **changes):
    return resolve(experiment(data, **changes)).cost


@pytest.mark.parametrize("split", ["iid", "sorted", {"dirichlet": 0.1}])
def test_the_minimiser_is_that_of_scikit_learn(split):
    def optimal(y, cost):
        data = an.Data(X, y, split=split, standardise=False)
        return strategy_of(an.predict(experiment(data, cost=cost, mu=1e-7)))["weights"]["optimal"]

    ridge = Ridge(alpha=0.3 * 301 / 2).fit(X, Y)
    np.testing.assert_allclose(
        optimal(Y, an.LeastSquares(rho=0.3)), [*ridge.coef_, ridge.intercept_], atol=1e-6
    )
    logistic = LogisticRegression(alpha=0.3 * 301, solver="newton-cholesky", tol=1e-12).fit(X, IS_GOOD)
    np.testing.assert_allclose(
        optimal(IS_GOOD, an.Logistic(rho=0.3)), [*logistic.coef_[0], *logistic.intercept_], atol=1e-6
    )


def test_weights_come_back_in_the_original_units_and_a_constant_column_stays():
    result = run_local(
        experiment(an.Data(TABLE.assign(year=2013), "quality"), rounds="auto", trials=50, mu=0.003)
    )
    fitted = np.linalg.lstsq(np.c_[X, np.ones(301)], Y)[0]
    np.testing.assert_allclose(strategy_of(result)["weights"]["optimal"], np.insert(fitted, 3, 0), atol=1e-9)
    w, standard = result.data.w.mean(["strategy", "trial", "agent"]).values, (X - X.mean(0)) / X.std(0)
    original = np.c_[X, np.full(301, 2013), np.ones(301)]
    np.testing.assert_allclose(
        original @ strategy_of(result)["weights"]["measured"], standard @ w[:3] + w[4], atol=1e-9
    )
    assert result.summary["data"]["features"] == 4
    assert "free sulfur" in str(result.details)


@pytest.mark.parametrize("split", ["iid", "sorted", {"dirichlet": 1}])
@pytest.mark.parametrize("is_logistic", [False, True])
def test_the_lyapunov_prediction_holds_on_rows(is_logistic, split):
    data = an.Data(X, IS_GOOD if is_logistic else Y, split=split, batch=1 + 2 * is_logistic, held_out=0.2)
    cost = an.Logistic() if is_logistic else an.LeastSquares()
    result = run_local(
        experiment(
            data, cost=cost, strategies=["atc", "gradient-tracking"], rounds="auto", trials=100, mu=0.004
        )
    )
    for strategy in result.summary["strategies"].values():
        assert strategy["verdict"] == "agrees"
        assert abs(10 * np.log10(strategy["er"]["measured"] / strategy["er"]["lyapunov"])) < 0.5
        score = strategy["accuracy" if is_logistic else "rmse"]["held_out"]["measured"]
        assert 0.7 < score < (1 if is_logistic else 1.3)  # the noise has a standard deviation of one


@settings(max_examples=30)
@given(st.sampled_from(["iid", "sorted", {"dirichlet": 0.01}]), st.integers(1, 40), st.integers(0, 99))
def test_splits_are_disjoint_and_each_host_gets_only_its_own(split, agents, seed):
    cost = rows(an.Data(X, np.arange(301), split=split), network=an.Network("ring", agents=agents), seed=seed)
    parts = [cost.take(np.array([k])).y for k in range(agents)]
    assert all(map(len, parts))
    assert sorted(np.concatenate(parts)) == list(range(301))
    assert split != "sorted" or all(one.max() < other.min() for one, other in zip(parts, parts[1:]))  # noqa: RUF007


def test_a_column_gives_each_station_its_agent():
    data = an.Data(
        TABLE.assign(station=np.where(IS_GOOD, "JFK", "EWR")), "quality", split={"column": "Station"}
    )
    np.testing.assert_array_equal(rows(data, network=an.Network("ring")).take(np.array([1])).y, Y[IS_GOOD])
    with pytest.raises(an.InputError, match="2 values, but the network has 6"):
        rows(data)


CSV = TABLE.to_csv(index=False)
FORMS = {
    "tabs": CSV.replace(",", "\t"),
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "a byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "empty rows and columns": ",,,,,\n" + "".join(f",{line},\n\n" for line in CSV.splitlines()),
    "a title": "Wines of 2009\n\n" + CSV,
    "capitals": CSV.upper(),
    "gaps between thousands": TABLE.assign(**{"free sulfur": [f"{one:_}" for one in X[:, 1]]})
    .to_csv(index=False)
    .replace("_", "\u202f"),
    "a named column without values": TABLE.assign(notes="").to_csv(index=False),
    "an index": TABLE.to_csv(),
    "thousands": TABLE.assign(**{"free sulfur": [f"{one:,}" for one in X[:, 1]]}).to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_as_people_save_it(form, tmp_path):
    (tmp_path / "wine.csv").write_text(FORMS[form], newline="")
    found, clean = rows(an.Data(tmp_path / "wine.csv", "quality")), rows(an.Data(TABLE))
    np.testing.assert_array_equal(found.X, clean.X)
    np.testing.assert_array_equal(found.y, clean.y)


def test_every_format_gives_the_same_rows(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.to_csv(tmp_path / "headless.csv", header=False, index=False)
    np.save(tmp_path / "a.npy", TABLE.to_numpy())
    np.savez(tmp_path / "a.npz", y=Y, X=X)
    dump_svmlight_file(X, Y, str(tmp_path / "libsvm"), zero_based=False)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(rows(an.Data(path)).X, rows(an.Data(X, Y)).X, atol=1e-12)


@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (-1, 1), ("bad", "good"), (False, True)])
def test_any_two_labels_are_the_same_classes(classes):
    found = rows(an.Data(X, np.where(IS_GOOD, classes[1], classes[0])), cost=an.Logistic())
    np.testing.assert_array_equal(found.y, rows(an.Data(X, 2 * IS_GOOD - 1)).y)


def test_missing_values_and_text_columns_are_counted(tmp_path):
    (tmp_path / "air.csv").write_text(
        "Day;a;b;y\n"
        + "Mon;-200,0;1;1\nTue;NA;1;2\nWed;1;;3\nThu;1;2;-200\n"
        + "Fri;1,5;2;3\nSat;2;1;5\nSun;4;7;1\n" * 2
    )
    data = an.predict(experiment(an.Data(tmp_path / "air.csv", missing=[-200]))).summary["data"]
    assert (data["rows"], data["features"], data["dropped_rows"], data["ignored_columns"]) == (
        6,
        2,
        4,
        ["Day"],
    )


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (CSV + "1,oops,2,3\n", {}, "'free sulfur' holds 'oops' in data row 302"),
        (CSV + "1,inf,2,3\n", {}, "holds inf"),
        ("a;y\n1,234;1\n2,500;2\n", {}, "data.decimal"),
        (CSV, dict(target="qualty"), "'quality'"),
        (CSV, dict(features=["quality"]), "other than the target"),
        (TABLE[:4].to_csv(index=False), {}, "would get none of the 4"),
        ("a,y\n1,x\n2,z\n", {}, "logistic"),
        ("a,b,y\n1,2,3\n2,1,5\n4,4,1\n7,7,9\n", {}, "sums of the others"),
        ("a,a,y\n1,2,3\n", {}, "two columns"),
        ("a,b,y\n1,,3\n2,,4\n1,3,\n", {}, "no row is complete"),
        ("", {}, "empty"),
    ],
)
def test_a_doubt_is_an_error_that_names_it(text, options, words, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(an.InputError, match=words):
        an.predict(experiment(an.Data(tmp_path / "table.csv", **options)))


@pytest.mark.parametrize(
    ("y", "cost", "words"),
    [
        (np.arange(301) % 3, an.Logistic(), "has 3: 0, 1, 2"),
        (Y, an.LeastSquares(noise_variance=1), "cost.noise_variance describes synthetic data"),
    ],
)
def test_a_cost_that_does_not_fit_the_data_is_refused(y, cost, words):
    with pytest.raises(an.InputError, match=words):
        an.predict(experiment(an.Data(X, y), cost=cost))


def test_rows_give_the_same_bits_on_ray(shared_ray):
    one = experiment(an.Data(X, IS_GOOD, split={"dirichlet": 0.5}, batch=2), cost=an.Logistic())
    np.testing.assert_array_equal(an.run(one, an.Ray(3)).data.w, run_local(one).data.w)


def test_day_numbers_are_a_feature_only_if_asked():
    table = pd.concat([pd.Series(43850 + np.arange(301), name="Date"), TABLE], axis=1)
    with pytest.raises(an.InputError, match=r"'Date' could hold a spreadsheet's dates.*data.features"):
        rows(an.Data(table))
    summary = an.predict(experiment(an.Data(table, features=["Date", "pH"]))).summary
    assert summary["data"]["weight_names"] == ["Date", "pH", "(intercept)"]
