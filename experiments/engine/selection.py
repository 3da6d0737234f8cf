"""The part of a study that one run is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditfolio.errors import UserError, suggest
from auditfolio.study import Study


@dataclass(frozen=True)
class Selection:
    """The domains, models and analyses that a run is limited to. An empty list selects all."""

    domains: Sequence[str] = ()
    models: Sequence[str] = ()
    analyses: Sequence[str] = ()

    def check(self, study: Study) -> None:
        """Raise UserError for a selected name that the study lacks.

        Models and analyses are looked for only in the selected domains.
        """
        domains = [domain for name, domain in study.domains.items() if selected(name, self.domains)]
        for option, chosen, known in (
            ("domain", self.domains, list(study.domains)),
            ("model", self.models, [model.name for domain in domains for model in domain.models]),
            ("analysis", self.analyses, [name for domain in domains for name in domain.analyses]),
        ):
            for name in chosen:
                if name not in known:
                    raise UserError(f"--{option}: the study has no {name!r}. {suggest(name, known)}")


def selected(name: str, chosen: Sequence[str]) -> bool:
    """Whether `name` is among `chosen`, or `chosen` is empty."""
    return not chosen or name in chosen
