"""The checks that several sections of a study share."""

from auditfolio.results.artifacts import slug

WEB_ADDRESS = r"^https?://\S+$"


def need_distinct(what: str, names: list[str]) -> None:
    """Raise ValueError if two names have the same slug, since their files would collide."""
    seen: dict[str, str] = {}
    for name in names:
        if slug(name) in seen:
            raise ValueError(f"the {what} {seen[slug(name)]!r} and {name!r} need names that differ more")
        seen[slug(name)] = name
