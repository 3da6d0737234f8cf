"""Find a study file, and turn its YAML into a Study or into one clear message."""

from pathlib import Path
from typing import Any

from auditfolio.errors import UserError
from auditfolio.experiments import studies
from auditfolio.strict_yaml import parse_yaml, validate
from auditfolio.study import Study

BUNDLED = ("demo", "dsc180b", "interpretability")
MAX_BYTES = 1_000_000


def load_study(name: str | Path) -> Study:
    """Read a YAML file, or a bundled study by its name if no file has that name.

    The study's paths are relative to the file's folder. Raises UserError if the file is missing, over
    MAX_BYTES, not UTF-8, or not a valid study.
    """
    path = Path(name)
    if name in BUNDLED and not path.is_file():
        path = Path(studies.__path__[0], f"{name}.yml")
    if not path.is_file():
        raise UserError(
            f"There is no study file {name}. Write one with `auditfolio init`, or name one of: "
            f"{', '.join(BUNDLED)}."
        )
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{name} is over {MAX_BYTES:,} bytes, the limit for a study file. Is it the table?")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    return validate_study(parse_yaml(text, str(name)), path.resolve().parent, str(name))


def validate_study(content: Any, folder: Path, origin: str) -> Study:
    """Return the Study, with paths relative to `folder`.

    If it is invalid, raises UserError that names `origin` and describes only the first mistake.
    """
    study = validate(Study, content, origin)
    study._folder = folder
    return study
