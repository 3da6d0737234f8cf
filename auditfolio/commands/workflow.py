"""What the GitHub Actions workflow that `init --github` writes must install for a study."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.files import KERAS_SUFFIXES, TORCH_SUFFIXES
from auditfolio.experiments.adapters.versions import loaded_requirements, loaded_versions
from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.profiling.media import reads_dicom
from auditfolio.extras import EXTRA_OF
from auditfolio.specs.registry import MODELS
from auditfolio.study import Domain, ModelSettings, Study

# Only these characters go into the workflow's shell commands.
SAFE_FOLDER = re.compile(r"[\w.][\w./-]*")
SAFE_REQUIREMENT = re.compile(r"\w[\w.-]*==[\w.!]+")
# The optional library that opens a file with each suffix.
LIBRARY_OF_SUFFIX = {
    **dict.fromkeys(TORCH_SUFFIXES, "torch"),
    **dict.fromkeys(KERAS_SUFFIXES, "keras"),
    **dict.fromkeys((".json", ".ubj"), "xgboost"),
    ".cbm": "catboost",
    ".onnx": "onnxruntime",
}


class Environment(NamedTuple):
    """A model's own environment, as the workflow creates it."""

    folder: str
    # Such as "3.10".
    python: str
    requirements: list[str]


def workflow_settings(study: Study | None, notices: list[str]) -> dict[str, Any]:
    """Return the variables of the workflow's template, and add to `notices` what its author must complete.

    Any model with its own environment is loaded and called, and UserError is raised if a workflow could not
    create that environment. The workflow installs requirements.txt unless there are such environments and
    none of the user's code runs outside them. With no `study`, there are no extras and no environments.
    """
    domains = list(study.domains.values()) if study else []
    environments = _environments(study, notices) if study else []
    runs_own_code = any(
        domain.has_own_prepare or any(model.is_callable and not model.environment for model in domain.models)
        for domain in domains
    )
    return {
        "source": _install_source(),
        "extras": sorted({extra for domain in domains for extra in _extras(domain)}),
        "environments": environments,
        # If a model has its own environment, requirements.txt probably pins that model's old libraries.
        "reads_requirements": runs_own_code or not environments,
    }


def _extras(domain: Domain) -> set[str]:
    """Return the extras of auditfolio that the domain's models, Kaggle tables, images and `errors` need.

    Keras without torch also brings "tabnet", which installs JAX as its backend.
    """
    libraries = {library for model in domain.models for library in _libraries(model)}
    extras = {EXTRA_OF[library] for library in libraries if library in EXTRA_OF}
    if any(source and source.kaggle for source in (domain.data, domain.test_data)):
        extras.add("kaggle")
    if reads_dicom(domain, Path.cwd()):
        extras.add("dicom")
    if "keras" in extras and "torch" not in extras:
        # This extra installs JAX, as a backend for Keras.
        extras.add("tabnet")
    if domain.model_dump(include={"errors"})["errors"]:
        extras.add("dowhy")
    return extras


def _libraries(model: ModelSettings) -> set[str]:
    """Return the libraries that a model seems to need, judging by its spec or else by its files.

    For the user's code, that is every module it imports, optional or not. A model with its own environment
    needs none. Paths are relative to the working directory, and missing files are not read.
    """
    if not model.supplied:
        return set(MODELS[model.name].libraries)
    if model.environment:
        return set()
    paths = (path for path in (model.python, model.preprocess) if path)
    modules = (path.partition(":")[0].removesuffix(".py") for path in paths)
    files = (Path(f"{module.replace('.', '/')}.py") for module in modules)
    code = b"".join(file.read_bytes() for file in files if file.is_file())
    found = {name.decode() for name in re.findall(rb"(?:import|from) (\w+)", code)}
    if model.huggingface:
        found.add("torch")
    saved = Path(model.file or "")
    if library := LIBRARY_OF_SUFFIX.get(saved.suffix.lower()):
        found.add(library)
    elif model.file and saved.is_file():
        # A pickle names the modules of its classes.
        found |= {name.decode() for name in re.findall(rb"(xgboost|catboost)\.\w", saved.read_bytes())}
    elif model.file and (saved / "MLmodel").is_file():
        found.add("mlflow")
    return found


def _environments(study: Study, notices: list[str]) -> list[Environment]:
    """Return the models' own environments, and add a notice for packages that no index has.

    Each such model is called once, so that its environment shows every library that it imports. Models that
    share a folder share one entry. Pins that do not match SAFE_REQUIREMENT are silently dropped. Raises
    UserError if an environment's folder is missing, outside the repository or unsafe in a shell command.
    """
    found: dict[str, Environment] = {}
    for name, domain in study.domains.items():
        if not any(model.environment for model in domain.models):
            continue
        for model in open_audit(study, name, None).supplied.values():
            if not model.settings.environment:
                continue
            folder = _environment_folder(model.settings.environment)
            python = ".".join(model.adapter.run(loaded_versions)["Python"].split(".")[:2])
            requirements = model.adapter.run(loaded_requirements)
            pins = {*filter(SAFE_REQUIREMENT.fullmatch, requirements.pinned)}
            pins |= set(found[folder].requirements if folder in found else [])
            found[folder] = Environment(folder, python, sorted(pins, key=str.lower))
            if requirements.local:
                notices.append(
                    f"{folder} has {', '.join(requirements.local)} from no package index. Add the command "
                    "that installs that to the workflow."
                )
    return list(found.values())


def _environment_folder(environment: str) -> str:
    """Return the folder of an environment, given that folder or its interpreter.

    Raises UserError unless it exists, is inside the repository and is safe in a shell command.
    """
    path = PurePosixPath(environment)
    folder = path.parents[1] if path.parent.name == "bin" else path
    if ".." in folder.parts or not SAFE_FOLDER.fullmatch(str(folder)) or not Path(folder).is_dir():
        raise UserError(
            f"environment: a workflow cannot create {environment}. Name a folder inside the repository, "
            "such as envs/model, with only letters, digits, dots and hyphens. Here it may be a link to the "
            "real one."
        )
    return str(folder)


def _install_source() -> str:
    """Return the pip address of the git commit that this copy came from, without any credentials.

    It is "" unless the copy was installed from an HTTPS address that is safe in a shell command. A bare
    package name is never used, since it could fetch someone else's package.
    """
    origin = json.loads(distribution("auditfolio").read_text("direct_url.json") or "{}")
    address = urlsplit(origin.get("url", ""))
    if "vcs_info" not in origin or address.scheme != "https":
        return ""
    source = (
        f"git+https://{address.netloc.rpartition('@')[2]}{address.path}@{origin['vcs_info']['commit_id']}"
    )
    return source if re.fullmatch(r"[\w+:/.@~-]+", source) else ""
