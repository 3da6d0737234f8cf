"""The Jinja environment: where templates are found, and what they can call."""

from collections.abc import Iterable

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    pass_environment,
)
from markupsafe import Markup

from auditfolio import privacy_limits
from auditfolio.errors import UserError, suggest
from auditfolio.results.artifacts import slug
from auditfolio.site_builder import charts, view
from auditfolio.site_builder.charts.graph import graph
from auditfolio.site_builder.components import badges
from auditfolio.site_builder.components.claims import by_exhibits
from auditfolio.site_builder.components.tables import case_values, for_model, side_by_side
from auditfolio.site_builder.default_view import findings_table
from auditfolio.site_builder.pages import overview, scorecard
from auditfolio.site_builder.pages.links import claim_anchor
from auditfolio.site_builder.pages.methods import TEMPLATES
from auditfolio.site_builder.results import ANY, Results, ranked
from auditfolio.site_builder.table_findings import outcome_in_brief, outcome_in_full, purpose
from auditfolio.site_builder.text import numbers
from auditfolio.site_builder.text.cases import about_outcome
from auditfolio.site_builder.text.markup import literal, script_json
from auditfolio.site_builder.text.quantifiers import spelt
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import blamed_on, view_of
from auditfolio.specs.registry import BY_STEM

STYLES = {name: style for name, style in vars(numbers).items() if isinstance(style, numbers.Style)}


def environment(analyses: Iterable[str], overrides: dict[str, str]) -> Environment:
    """Return a Jinja environment in which the study's `overrides` (source by name) take precedence.

    Each of `analyses`, and each installed analysis, gets a fallback result template and sections template.
    Raises UserError if a `.md.j2` override matches no template. The prefix `default/` reaches a template that
    was overridden. Printed values are escaped by `literal`, and an undefined variable is an error.
    """
    names = [*BY_STEM, *analyses]
    plugin_templates = {path: text for name in names for path, text in view_of(name).templates.items()}
    fallbacks = {f"results/{name}.md.j2": '{% extends "findings.md.j2" %}' for name in names}
    fallbacks |= {f"sections/{name}.md.j2": "" for name in names}
    default_loader = ChoiceLoader(
        [FileSystemLoader(TEMPLATES), DictLoader(plugin_templates), DictLoader(fallbacks)]
    )
    known = [name for name in default_loader.list_templates() if name.endswith(".md.j2")]
    for name in overrides:
        if name.endswith(".md.j2") and name not in known:
            raise UserError(f"site.templates: {name} overrides no template. {suggest(name, known)}")
    env = Environment(
        loader=ChoiceLoader(
            [DictLoader(overrides), PrefixLoader({"default": default_loader}), default_loader]
        ),
        autoescape=True,
        finalize=literal,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Folding constants takes longer than it saves.
        optimized=False,
    )
    env.globals.update(
        STYLES,
        ANY=ANY,
        privacy_limits=privacy_limits,
        view_of=view_of,
        wording=lambda analysis: view_of(analysis).module,
        answer=view.answer,
        section=section,
        scorecard=scorecard.scorecard,
        claims=view.claims,
        describe=view.describe,
        by_exhibits=by_exhibits,
        claim_anchor=claim_anchor,
        kind_of=lambda exhibit: type(exhibit).__name__,
        problems_of=overview.problems_of,
        purpose=purpose,
        spelt=spelt,
        digest=overview.digest,
        sketches_of=overview.sketches_of,
        passed=scorecard.passed,
        by_topic=overview.by_topic,
        topic_of=overview.topic_of,
        badge_of=badges.badge,
        problem_badges=badges.problem_badges,
        gate_badge=badges.gate_badge,
        as_badge=badges.as_badge,
        words_of=Words,
        outcome_in_brief=outcome_in_brief,
        about_outcome=about_outcome,
        outcome_in_full=outcome_in_full,
        charts=charts,
        graph=graph,
        side_by_side=side_by_side,
        findings_table=findings_table,
        for_model=for_model,
        case_values=case_values,
        ranked=ranked,
        listed=numbers.listed,
        counted=numbers.counted,
        artifact_path=lambda domain, *names: Markup(domain.stored_path(*names)),
    )
    env.filters.update(
        slug=lambda name: Markup(slug(name)),
        json=script_json,
        number=lambda count: f"{count:,}",
        markdown=Markup,
    )
    return env


def result_context(results: Results) -> dict[str, object]:
    """Return the variables that an analysis's own templates can use.

    They are `domain`, `words`, `results`, `analyses` (the sibling results) and `say` (the view's module).
    """
    words = results.words
    say = view_of(results.stem).module
    return {
        "domain": words.domain,
        "words": words,
        "analyses": results.siblings,
        "results": results,
        "say": say,
    }


@pass_environment
def section(env: Environment, results: Results, macro: str, *arguments: object) -> Markup:
    """Render an analysis's part of a shared page, by calling `macro` of its sections template.

    The result is empty if the analysis has no findings, or the template has no such macro. Any error in the
    template is raised as a ViewError.
    """
    if not results.has_findings:
        return Markup()
    with blamed_on(results):
        module = env.get_template(f"sections/{results.stem}.md.j2").make_module(result_context(results))
        return Markup(getattr(module, macro)(*arguments)) if hasattr(module, macro) else Markup()
