"""Find an analysis's view, and call it so that any error in it is attributed to that analysis.

A view is the module that its spec names. It defines:

- `describe(finding, words) -> str`: one finding as a sentence. A finding that has a `text` keeps it.
- `claims(results) -> Iterable[Claim]`: what the findings come to, with the evidence (see
  `components/claims.py`). The first claim leads the page. A simple view can define `answer(results) -> str`
  instead, and each of its problems then becomes a claim of its own.

It may define:

- `sketch(finding, results) -> Sketch | None`, the bars on a problem's card; by default, one for each model.
- `SCORECARD`, a list of `Question`.
- `TITLES`, a (title, question) for each family of task in which those of its method page would not do.
- `PRIVACY_NOTE`, a sentence that ends the note on withheld figures.
- `ENDS_CASE_PAGE = True`, to put its section of a case's page after the others.
- `PRINTABLE = False`, to stay out of the report.

Beside an installed package's view may lie `NAME.md.j2`, `NAME.sections.md.j2` and `NAME.md`, which stand for
`templates/results/NAME.md.j2`, `templates/sections/NAME.md.j2` and `docs/methods/NAME.md`.
"""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType

from auditfolio.findings import Finding
from auditfolio.site_builder import default_view
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.pages.methods import METHODS, Method, families_of, read_method
from auditfolio.site_builder.results import Results
from auditfolio.specs.registry import BY_STEM


class ViewError(Exception):
    """The view or a template of `results` failed. The original error is the `__cause__`."""

    def __init__(self, results: Results) -> None:
        super().__init__(f"the view of {results.analysis} failed")
        self.results = results


@contextmanager
def blamed_on(results: Results) -> Iterator[None]:
    """Re-raise any error in the block as a ViewError of these results, unless it is a ViewError already."""
    try:
        yield
    except ViewError:
        raise
    # A view is code, and can raise anything.
    except Exception as error:
        raise ViewError(results) from error


@dataclass(frozen=True)
class View:
    """An analysis's view module, with its scorecard questions, templates and method page."""

    module: ModuleType
    name: str
    # Where its method page lies.
    folder: Path | None
    questions: tuple[Question, ...] = ()
    # The templates that an installed package brings, by their paths under `templates/`.
    templates: dict[str, str] = field(default_factory=dict)
    # Why it could not be loaded. That matters only to a study that uses it.
    error: Exception | None = None
    _methods: dict[frozenset[str], Method] = field(default_factory=dict)

    def method(self, tasks: frozenset[str]) -> Method:
        """Return the method page for the named tasks, with the `TITLES` heading if they all share one."""
        if tasks not in self._methods:
            method = read_method(self.name, self.folder, tasks)
            titles = getattr(self.module, "TITLES", {})
            headings = {titles.get(family) for family in families_of(tasks)}
            if len(headings) == 1 and (heading := headings.pop()):
                method = replace(method, title=heading[0], question=heading[1])
            self._methods[tasks] = method
        return self._methods[tasks]

    @property
    def privacy_note(self) -> str:
        return getattr(self.module, "PRIVACY_NOTE", "")

    @property
    def ends_case_page(self) -> bool:
        return getattr(self.module, "ENDS_CASE_PAGE", False)

    @property
    def is_printed_in_full(self) -> bool:
        """Whether the report has all of its claims and its whole method, as `PRINT_IN_FULL` asks."""
        return getattr(self.module, "PRINT_IN_FULL", False)

    @property
    def is_printable(self) -> bool:
        return getattr(self.module, "PRINTABLE", True)


def view_of(analysis: str) -> View:
    """Return the view of the analysis with this stem. Never raises.

    An analysis that names no view, or is no longer installed, gets the default view. So does one whose view
    fails to load, with `error` set.
    """
    spec = BY_STEM.get(analysis)
    if spec is None or (spec.run and not spec.view):
        return View(default_view, analysis, None)
    return _load(analysis, spec.view_module, is_built_in=not spec.view)


@cache
def _load(analysis: str, module_name: str, is_built_in: bool) -> View:
    """Import and check a view. On any error, return the default view with `error` set.

    A view must have `describe`, and either `claims` or `answer`. Its SCORECARD may hold only questions. For a
    plugin, the templates and the method page are read from the module's folder.
    """
    try:
        module = importlib.import_module(module_name)
        for name in ("describe", "claims" if hasattr(module, "claims") else "answer"):
            getattr(module, name)
        questions = tuple(getattr(module, "SCORECARD", ()))
        if not all(isinstance(question, Question) for question in questions):
            raise TypeError("SCORECARD must be a list of Question")
        if is_built_in:
            return View(module, analysis, METHODS, questions)
        folder = Path(str(module.__file__)).parent
        paths = {"results": folder / f"{analysis}.md.j2", "sections": folder / f"{analysis}.sections.md.j2"}
        templates = {
            f"{kind}/{analysis}.md.j2": path.read_text(encoding="utf-8")
            for kind, path in paths.items()
            if path.is_file()
        }
        # Read it now, so that an unreadable method page is reported as this view's error.
        read_method(analysis, folder)
        return View(module, analysis, folder, questions, templates)
    except Exception as error:
        return View(default_view, analysis, None, error=error)


def method_of(results: Results) -> Method:
    """Return the analysis's method page, as it reads for the domain's task and medium."""
    return view_of(results.stem).method(frozenset({results.words.task}))


def describe(results: Results, finding: Finding) -> str:
    """Return the finding's own text, or else the view's sentence for it, which names its class if it has one.

    Raises ViewError if the view fails. If it could not be loaded, that holds even for a finding with a text.
    """
    view = view_of(results.stem)
    with blamed_on(results):
        if view.error:
            raise view.error
        words = results.words.whole.of_output(finding.output)
        return finding.text or words.naming_output(_text(view.module.describe(finding, words)))


@remembered
def claims(results: Results) -> list[Claim]:
    """Return the analysis's claims, the lead first; none if it has no findings. Raises ViewError.

    A view without `claims` gives its answer and a claim for each problem. If the results have a problem, so
    does at least one claim, whatever the view leaves out. Claims about one class name it, and the lead ends
    with `results.left_out`.
    """
    if not results.has_findings:
        return []
    view = view_of(results.stem)
    with blamed_on(results):
        if view.error:
            raise view.error
        if hasattr(view.module, "claims"):
            found = list(view.module.claims(results))
        else:
            found = [
                Claim("", _text(view.module.answer(results))),
                *default_view.problems(results, partial(describe, results)),
            ]
        if results.problems and not any(claim.is_problem for claim in found):
            found.append(default_view.claim_of(results.problems[0], results, partial(describe, results)))
        lead, *rest = (_naming_output(claim, results) for claim in found)
        return [replace(lead, text=lead.text + results.left_out), *rest]


def _naming_output(claim: Claim, results: Results) -> Claim:
    """Return the claim, followed by the name of its class if it is about one and does not mention it."""
    sentences = f"{_text(claim.title)} {_text(claim.text)}"
    return replace(claim, text=claim.text + results.words.naming_output(sentences).removeprefix(sentences))


def answer(results: Results) -> str:
    """Return the lead as plain text or, if there are no findings, the reasons why."""
    if not results.has_findings:
        return " ".join(dict.fromkeys(reason for _, reason in results.gaps))
    return claims(results)[0].sentences


def remedy(results: Results, problem: Finding) -> Claim | None:
    """Return this analysis's first claim that is a remedy for the problem, or None.

    Raises ViewError if the view fails.
    """
    with blamed_on(results):
        offers = (claim for claim in claims(results) if claim.is_remedy_for and claim.is_remedy_for(problem))
        return next(offers, None)


def sketch(results: Results, finding: Finding) -> Sketch | None:
    """Return the bars on a problem's card: the view's own, or else a bar for each model.

    It is None if the view draws none and no model has a value. Raises ViewError if the view fails.
    """
    with blamed_on(results):
        own = getattr(view_of(results.stem).module, "sketch", default_view.sketch)
        return own(finding, results) or default_view.sketch(finding, results)


def _text(value: object) -> str:
    """Return the value, or raise TypeError if it is not a string."""
    if not isinstance(value, str):
        raise TypeError(f"a view gave {type(value).__name__} where a sentence was due")
    return value
