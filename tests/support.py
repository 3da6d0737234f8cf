"""Run the product on small tables, through the same path as a user's study."""

import itertools
import json
import sys
import tempfile
import types
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit, softmax

from auditfolio.cli import main
from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.engine.execution import jobs
from auditfolio.findings import FlatFinding
from auditfolio.site_builder.output.findings_file import write_findings
from auditfolio.site_builder.output.render import draft_site
from auditfolio.study_file import validate_study

_models = sys.modules.setdefault("models_under_test", types.ModuleType("models_under_test"))
_numbers = itertools.count()


class Rule:
    """A model that is a formula of the frame."""

    def __init__(self, formula, inputs=None):
        self.formula = formula
        if inputs:
            self.feature_names_in_ = inputs

    def predict_proba(self, frame):
        chance = np.broadcast_to(np.asarray(self.formula(frame), float), len(frame))
        return np.column_stack([1 - chance, chance])


def supplied(model, name="model", wrap=True, **settings):
    """The study entry for a model or a formula. It can be found in this process only."""
    attribute = f"model{next(_numbers)}"
    setattr(_models, attribute, Rule(model) if isinstance(model, types.FunctionType) and wrap else model)
    return {"name": name, "python": f"models_under_test:{attribute}", **settings}


def opened(table, model=None, seed=0, threshold=None, **domain):
    """An Audit of a frame, or of a file's text or bytes."""
    with tempfile.TemporaryDirectory() as folder:
        domain = {"data": "table.csv", "target": {"column": "y", "positive_is": "good"}} | domain
        write_table(table, Path(folder, domain["data"]))
        if isinstance(domain.get("test_data"), pd.DataFrame):
            write_table(domain["test_data"], Path(folder, "test.csv"))
            domain["test_data"] = "test.csv"
        if model is not None:
            domain["models"] = [supplied(model, threshold=threshold)]
        study = validate_study({"seed": seed, "domains": {"d": domain}}, Path(folder), "study")
        return open_audit(study, "d", None)


def write_table(table, path):
    if callable(table):
        table(path)
    elif isinstance(table, pd.DataFrame):
        table.to_csv(path, index=False)
    else:
        path.write_bytes(table if isinstance(table, bytes) else table.encode())


def flat(records):
    return [FlatFinding(record) for record in records]


def artifact(analysis, table, model=None, on_table=False, **domain):
    audit = opened(table, model, analyses=[analysis], **domain)
    first = None if on_table else audit.domain.models[0].name
    for name in {first, *audit.baselines} - {None, *audit.models}:
        audit.models[name] = jobs.train(audit.settings[name], audit.dataset, 0, audit.domain.target.aim)
    audit.choose_cases()
    return jobs.analyse(audit.blank(first, analysis), audit.context(first, analysis))


class Found(list):
    """Findings, as records or as dictionaries. A FlatFinding becomes its dictionary."""

    def __init__(self, findings=()):
        super().__init__(item.record if isinstance(item, FlatFinding) else item for item in findings)

    def where(self, metric=None, **fields):
        fields |= {"metric": metric} if metric else {}

        def get(finding, name):
            if isinstance(finding, dict):
                return finding.get(name)
            return finding.flat().record.get(name)

        return Found(item for item in self if all(get(item, name) == value for name, value in fields.items()))

    def one(self, metric=None, **fields):
        (finding,) = self.where(metric, **fields)
        return finding


def analyse(analysis, table, model=None, **domain):
    result = artifact(analysis, table, model, **domain)
    assert result.status == "ok", result.reason
    return Found(result.findings)


def assert_refuted(found, expected, tolerance):
    """DoWhy's first three refuters give these effects. From Python 3.14, DoWhy cannot be installed."""
    checks = found.where("refuter")
    if sys.version_info >= (3, 14):
        assert [check.verdict for check in checks] == ["not_run"]
    else:
        assert [check.verdict for check in checks] == [None] * 4
        np.testing.assert_allclose([check.value for check in checks[:3]], expected, atol=tolerance, rtol=0)


def validated(family, settings, seeds):
    """The share of trials that met each measure."""
    from benchmarks.validate import tabulated, trials

    done = (trial for setting in settings for trial in trials(family, setting, range(seeds)))
    return tabulated(done).groupby("measure")["met"].mean()


def write_study(folder, table, study=None, **domain):
    write_table(table, folder / "table.csv")
    domain = {"data": "table.csv", "target": {"column": "y", "positive_is": "bad"}} | domain
    path = folder / "audit.yml"
    path.write_text(
        yaml.safe_dump({"domains": {"d": domain}} | (study or {}), sort_keys=False), encoding="utf-8"
    )
    return path


def command(name, folder, *options):
    study = [] if name == "render" else [str(folder / "audit.yml")]
    alone = ["--jobs", "1"] if name in ("run", "build") and "--jobs" not in options else []
    return main([name, *study, "--out", str(folder / "build"), *alone, *options])


def published(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    text = (folder / "build" / "site" / "findings.json").read_text(encoding="utf-8")
    return Found(json.loads(text, parse_constant=refuse)["findings"])


def loans(n=1200, seed=0):
    """A small table with numbers, gaps and categories, whose true chance is `loan_risk`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.lognormal(3.5, 0.5, n).round(2),
            "amount": rng.integers(5, 60, n) * 100,
            "age": rng.integers(20, 70, n),
            "job": rng.choice(["employed", "self-employed", "none"], n, p=[0.6, 0.25, 0.15]),
            "sex": rng.choice(["F", "M"], n, p=[0.55, 0.45]),
        }
    )
    table.loc[rng.random(n) < 0.05, "income"] = np.nan
    return table.assign(y=(rng.random(n) < loan_risk(table)).astype(int))


def loan_risk(frame):
    income = np.log(frame["income"].fillna(25)) - 3.5
    return expit(-1 - 1.6 * income + (frame["amount"] - 3000) / 1500 + 1.2 * (frame["job"] == "none"))


LOAN_QUESTIONS = {
    "sensitive": {"sex": {}, "age": {"bands": [40]}},
    "graph": ["age -> income", "age -> job", "job -> income", "income -> amount"],
    "errors": [{"kind": "false_negative", "treatment": "job", "treated": "employed"}],
    "actions": {"amount": {"direction": "down", "step": 500}, "job": {"to": ["employed"], "cost": 4}},
    "effort": {"rows": 60, "grid": 5, "repeats": 2},
}


def bits(copies=100):
    """Three fair bits in exact balance, with labels in exact proportion to `bit_rule`."""
    table = pd.DataFrame(list(itertools.product((0, 1), repeat=3)) * 10 * copies, columns=["a", "b", "c"])
    return table.assign(y=(np.arange(len(table)) // 8 % 10 < np.round(10 * bit_rule(table))).astype(int))


def bit_rule(frame):
    return 0.1 + 0.2 * frame["a"] + 0.1 * frame["b"] + 0.4 * frame["a"] * frame["b"]


def loan_pipeline(table):
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["job", "sex"]), remainder="passthrough"
    )
    model = HistGradientBoostingClassifier(max_iter=30, max_depth=3, random_state=0)
    return make_pipeline(encode, model).fit(table.drop(columns="y"), table["y"])


MARKUP = "=<img src=x onerror=f()> [a](javascript:f()) *x*{: onclick=f()} a|b {{7}} &amp;"


def marked_up_study(folder):
    """Markup in the title, and in the name of a domain, a model, a column and a category."""
    table = (
        loans().assign(job=lambda table: table.job.replace("none", MARKUP)).rename(columns={"job": MARKUP})
    )
    model = supplied(lambda frame: loan_risk(frame.assign(job=frame[MARKUP].replace(MARKUP, "none"))), MARKUP)
    domain = {
        "data": "table.csv",
        "target": {"column": "y", "positive_is": "bad", "label": MARKUP},
        "models": [model],
        "sensitive": [MARKUP, "sex"],
        "graph": [f"age -> {MARKUP} -> income"],
        "errors": [{"kind": "false_negative", "treatment": MARKUP, "treated": MARKUP}],
        "actions": {MARKUP: {}, "amount": {}},
        "effort": LOAN_QUESTIONS["effort"],
    }
    write_study(folder, table, {"title": MARKUP, "domains": {MARKUP: domain}})


def prices(n=1200, seed=0):
    """`loans`, with an amount for y: `true_price`, and normal noise of 10."""
    table = loans(n, seed)
    return table.assign(y=(true_price(table) + np.random.default_rng(seed + 1).normal(0, 10, n)).round(2))


def true_price(frame):
    return 100 + frame["amount"] / 50 - frame["age"] + 30 * (frame["job"] == "none")


def grades(n=1500, seed=0):
    """`loans`, with a class for y, drawn with the chances of `true_grades`."""
    table = loans(n, seed)
    drawn = np.random.default_rng(seed + 1).random((n, 1))
    return table.assign(y=np.array(["A", "B", "C"])[(drawn > true_grades(table).cumsum(1)).sum(1)])


def true_grades(frame):
    size = (frame["amount"].to_numpy() - 3000) / 1000
    return softmax(
        np.column_stack([-size, 0.5 + 0 * size, size + 1.5 * (frame["job"] == "none") - 0.5]), axis=1
    )


AMOUNT = {"column": "y", "task": "regression"}
CLASSES = {"column": "y", "task": "multiclass"}
NO_OUTCOME = {"positive_is": "good", "label": "selected"}


def hires(*groups):
    """One row for each applicant, from (group, offers, applicants)."""
    rows = [
        (group, status)
        for group, offers, size in groups
        for status in ["offer"] * offers + ["no"] * (size - offers)
    ]
    return pd.DataFrame(rows, columns=["sex", "status"]).sample(frac=1, random_state=0)


HIRING = {
    "target": {"positive_is": "good"},
    "models": [{"name": "m", "decisions": "status", "positive_class": "offer"}],
    "sensitive": ["sex"],
}


def build_findings(folder, *options):
    """`run`, and of the site only its findings.json, which is all that `check` reads. Returns the draft."""
    assert command("run", folder, *options) == 0
    draft = draft_site(folder / "build/artifacts")
    (folder / "build/site").mkdir(exist_ok=True)
    write_findings(draft.findings, draft.gates, draft.manifest, folder / "build/site")
    return draft
