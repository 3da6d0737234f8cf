"""A new task is worded as its family is."""

from dataclasses import replace
from pathlib import Path

import pytest

from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.pages.methods import METHODS, read_method
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import view_of
from auditfolio.site_builder.views import shortcuts
from auditfolio.specs.registry import BY_STEM
from auditfolio.specs.tasks import TASK_SPECS

MANIFEST = Path(__file__).parents[1] / "format_1/artifacts/manifest.json"


@pytest.fixture(params=list(TASK_SPECS))
def twins(request, monkeypatch):
    """The name of a task, and that of a new one in its family."""
    name = f"new_{request.param}"
    monkeypatch.setitem(TASK_SPECS, name, replace(TASK_SPECS[request.param], name=name))
    return request.param, name


def test_a_new_task_gets_the_titles_and_method_pages_of_its_family(twins):
    old, new = (frozenset({task}) for task in twins)
    assert read_method("primer", METHODS, new) == read_method("primer", METHODS, old)
    for stem in BY_STEM:
        assert view_of(stem).method(new) == view_of(stem).method(old), stem


def test_a_new_task_gets_the_words_of_its_family(twins):
    def wording(task):
        domain = read_manifest(MANIFEST).domains[0]
        domain.outcome.task = task
        words = Words(domain)
        return words.quantity, words.topics, words.does(domain.models[0]), shortcuts.loss(words)

    old, new = twins
    assert wording(new) == wording(old)
