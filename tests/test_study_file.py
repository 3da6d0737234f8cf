from pathlib import Path

import pytest

from auditfolio.errors import UserError
from auditfolio.study_file import load_study, validate_study

START = "domains:\n  d:\n    data: t.csv\n    target: y\n"


def read(tmp_path, text):
    (tmp_path / "audit.yml").write_text(text)
    return load_study(tmp_path / "audit.yml")


@pytest.mark.parametrize("name", ["demo", "dsc180b"])
def test_every_domain_of_the_flagship_asks_every_question(name):
    study = load_study(name)
    assert list(study.domains) == ["healthcare", "finance", "housing"]
    for key, domain in study.domains.items():
        assert domain.graph and domain.errors and domain.actions and domain.sensitive
        assert domain.publish.rows == ((name, key) == ("dsc180b", "healthcare"))


def test_values_stay_as_typed(tmp_path):
    text = (
        START
        + "    sensitive: {country: {reference: NO}, zip: {reference: 010}, sex: }\n    publish: {rows: yes}"
    )
    domain = read(tmp_path, text).domains["d"]
    assert [group.reference for group in domain.sensitive.values()] == ["NO", "010", None]
    assert domain.publish.rows is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "    sensitve: [sex]", r"domains\.d: unknown key 'sensitve'\. Did you mean 'sensitive'"),
        (START + "    models: [xgbost]", "Did you mean 'xgboost'"),
        (START + "    analyses: [fairnes]", r"analyses\[1\].*Did you mean 'fairness'"),
        (START + "    target: z", "line 5: 'target' is given twice"),
        (START + "    graph: [a -> b, b -> a]", "cycle"),
        (START + "    graph: [a b]", "not an arrow"),
        (START + "    explain: [1]", "needs publish"),
        (START + "    actions: {a: {cost: -1}}", r"actions\.a\.cost: input should be greater than 0"),
        (START + "    models: [svm, {name: v, scores: s}]", "Give test_data"),
        ("domains:\n  d: {data: t.csv}", r"domains\.d\.target is required"),
        ("", "domains is required"),
        ("a: [", "line 1"),
        ("a: " + "[" * 5000, "limit"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
            "limit",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_a_list_of_one_needs_no_brackets():
    lists = {"skip_rows": -1, "models": "svm", "analyses": "fairness", "features": "age"}

    def domain(**settings):
        content = {"domains": {"d": {"data": "t.csv", "target": "y", **settings}}}
        return validate_study(content, Path(), "study").domains["d"]

    bare = domain(**lists, sensitive={"age": {"bands": 40}})
    assert bare == domain(
        **{key: [value] for key, value in lists.items()}, sensitive={"age": {"bands": [40]}}
    )
    assert (bare.skip_rows, bare.analyses, bare.sensitive["age"].bands) == ([-1], ["fairness"], [40])
