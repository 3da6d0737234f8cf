"""The command line. Heavy libraries are imported only by the command that needs them.

The function `_NAME` handles the command NAME, and returns its exit status: False is 0 and True is 1.
"""

import argparse
import atexit
import gc
import io
import json
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from typing import Any

from auditfolio.errors import ModelCrashed, UserError, quote_traceback
from auditfolio.output import RENDERED, check_output_folders
from auditfolio.results.artifacts import read_findings
from auditfolio.shorthand import column_model, named_model, target_and_models
from auditfolio.signals import on_stop
from auditfolio.specs.tasks import BINARY, TASKS_WITH_TARGET
from auditfolio.study import Study
from auditfolio.study_file import load_study

# The options of `init` that are keys of the target.
TARGET_OPTIONS = ("task", "duration", "horizon", "positive", "above", "aim", "positive_is")
# The options of `init` that are keys of a supplied model.
MODEL_OPTIONS = ("environment", "exposure", "head", "label", "offset", "pixels", "production_scores")
DATA_HELP = "look for the tables only in this folder, and download nothing"


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit status. Wrong arguments, --help and --version raise SystemExit.

    Without `argv`, it reads the process's arguments, treats every stop signal as Ctrl+C, and runs a study
    that has the user's code in a child process. Given `argv`, everything starts in this process.
    """
    options = _parser().parse_args(argv, argparse.Namespace(is_fresh=argv is None))
    if not options.is_fresh:
        return _status(options.command, options)
    # Treat every stop signal as Ctrl+C, which also ends the workers and MkDocs.
    on_stop(signal.default_int_handler)
    # Skipping the final garbage collection makes the exit faster.
    atexit.register(gc.freeze)
    return _status(_guarded, options)


def _status(command: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> int:
    """Run the command and return its exit status, printing any error to stderr.

    The status is 2 for wrong input or an OSError, 1 for a crash, and 130 for Ctrl+C. Stdout is left
    line-buffered, and escapes the characters that it cannot encode.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Findings hold quotation marks and users' names, which not every console can show.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return int(command(options))
    except UserError as error:
        print(f"auditfolio: {error}", file=sys.stderr)
    except OSError as error:
        print(f"auditfolio: {error.filename or 'stopped'}: {error.strerror or error}.", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except ModelCrashed as crash:
        print(f"auditfolio: {crash}", file=sys.stderr)
        return 1
    # Python's own traceback would quote the error's message, which can hold a cell.
    except Exception as error:
        print(quote_traceback(error), file=sys.stderr)
        return 1
    return 2


def _guarded(options: argparse.Namespace) -> int:
    """Run the command and return its exit status, in a child process if the study runs the user's code.

    If that code ends the child process, a message is printed and the status is 1.
    """
    domains = load_study(options.study).domains.values() if vars(options).get("study") else ()
    if not any(domain.runs_users_code for domain in domains):
        return int(options.command(options))
    from auditfolio.experiments.engine.execution.processes import ProcessDied, exit_status_in_child

    try:
        return exit_status_in_child(partial(_status, options.command, options))
    except ProcessDied as error:
        print(f"auditfolio: the study's model or code ended the process. {error}", file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> bool:
    """Fit and analyse, and return whether anything failed.

    It writes the artifacts under --out, for only the domains, models and analyses that the options select.
    Raises UserError if the study does not load.
    """
    study = load_study(options.study)
    from auditfolio.experiments.engine.runner import run
    from auditfolio.experiments.engine.selection import Selection

    selection = Selection(options.domain, options.model, options.analysis)
    return bool(
        run(study, options.out, options.data, options.jobs, selection, options.scheduler, options.is_fresh)
    )


def _render(options: argparse.Namespace) -> bool:
    """Build the site from the artifacts, print its path, and return whether any analysis or page failed."""
    from auditfolio.site_builder.output.render import render

    failed = render(options.out).failed
    print(f"The site is at {options.out / 'site' / 'index.html'}")
    return bool(failed)


def _build(options: argparse.Namespace) -> bool:
    """Run and then render, and return whether either had a failure.

    The site is rendered even if an analysis failed. Raises UserError before any work if the site's folders
    hold someone else's files.
    """
    check_output_folders(*(options.out / name for name in RENDERED))
    # Not `or`: the site is rendered even if an analysis failed.
    return _run(options) | _render(options)


def _init(options: argparse.Namespace) -> bool:
    """Write audit.yml, the workflow or both from the options, print the notices, and return False.

    Raises UserError if the options conflict or a file exists.
    """
    from auditfolio.commands.init import init
    from auditfolio.experiments.profiling.media import with_collection

    target = {name: getattr(options, name) for name in TARGET_OPTIONS}
    target = {
        name: value for name, value in ({"column": options.target} | target).items() if value is not None
    }
    domain = {"target": target} | {
        name: value
        for name in ("image", "text", "weights", "counts", "strata")
        if (value := getattr(options, name))
    }
    if options.table:
        domain = with_collection(options.table, domain)
    _check_model_options(options)
    _check_domain_options(options, domain)
    if options.size:
        domain["image"] = {"column": domain["image"], "size": options.size}
    settings = {"threshold": options.threshold, "positive_class": options.positive_class}
    models = column_model(options.decision, options.scores, **settings)
    settings |= {key: getattr(options, key) for key in MODEL_OPTIONS}
    models += named_model(options.model, options.huggingface, **settings)
    domain |= target_and_models(domain["target"], models) | {"sensitive": options.sensitive}
    written, notices = init(
        options.table, domain, options.set, options.github, options.not_counts, options.no_horizon
    )
    for notice in notices:
        print(notice)
    them = "them" if len(written) > 1 else "it"
    print(f"Wrote {' and '.join(map(str, written))}. Read {them}, then run `auditfolio build`.")
    return False


def _check_model_options(options: argparse.Namespace) -> None:
    """Raise UserError if the options of `init` for a model conflict, or one lacks another that it needs.

    A model (--model or --huggingface) excludes --scores and --decision. --threshold needs a model or
    --scores, and --positive-class needs a model or --decision. --pixels needs --model, and each of
    MODEL_OPTIONS needs a model.
    """
    has_model = options.model or options.huggingface
    if has_model and (options.scores or options.decision):
        raise UserError("Give init either a model or columns. List any more under models in audit.yml.")
    if options.threshold and not (options.scores or has_model):
        raise UserError("--threshold is for a column of scores or a model. Name it with --scores or --model.")
    if options.positive_class and not (options.decision or has_model):
        raise UserError("--positive-class is a value of the decisions. Name their column with --decision.")
    if options.pixels and not options.model:
        raise UserError("--pixels is for a model of images. Name it with --model.")
    for key in MODEL_OPTIONS:
        if getattr(options, key) and not has_model:
            raise UserError(f"--{key.replace('_', '-')} is for a model of your own. Name it with --model.")


def _check_domain_options(options: argparse.Namespace, domain: dict[str, Any]) -> None:
    """Raise UserError if an option of `init` lacks the images, outcome or positive class that it needs.

    --size needs images, and any --task but binary needs an outcome. --decision needs --positive-class only
    beside a binary outcome in another column.
    """
    if options.size and "image" not in domain:
        raise UserError("--size is for images. Name their column with --image.")
    if options.duration and not options.horizon:
        raise UserError(
            "By what time should the event be predicted? Give --horizon TIME, in the unit of "
            f"{options.duration!r}."
        )
    if options.task not in (None, BINARY.name) and "column" not in domain["target"]:
        raise UserError(f"--task {options.task} needs the outcome. Name its column with --target.")
    # Beside an outcome, a yes may mean "approved" as well as "will default".
    is_unclear = options.task in (None, BINARY.name) and options.target not in (None, options.decision)
    if options.decision and is_unclear and not options.positive_class:
        raise UserError(
            f"Say with --positive-class which value of {options.decision!r} predicts the positive outcome. "
            "If that outcome is a loan default, name the value that means refusal."
        )


def _check(options: argparse.Namespace) -> int:
    """Print the report on the gates. Return 0 if all pass, 1 if any is breached, and else 2.

    Raises UserError if the study has no gates, or if the build is missing, unfinished or out of date.
    """
    from auditfolio.commands.check import check

    summary, status = check(load_study(options.study), options.out, options.data)
    print(summary.format(options.markdown))
    return status


def _report(options: argparse.Namespace) -> bool:
    """Write the report as one file, and return False whatever the gates say."""
    from auditfolio.commands.report import report

    study = load_study(options.study) if options.study else None
    print("\n".join(report(study, options.out, options.data, options.to)))
    return False


def _explain(options: argparse.Namespace) -> bool:
    """Write the private table of reasons, print its summary, and return False."""
    study = load_study(options.study)
    from auditfolio.commands.explain import explain

    names = ("to", "out", "data", "domain", "model", "rows", "against", "plans", "allow")
    print(explain(study, **{name: getattr(options, name) for name in names}))
    return False


def _diff(options: argparse.Namespace) -> bool:
    """Print the changes between two findings.json files, and return False whatever has changed."""
    from auditfolio.commands.diff import diff_sites

    old = read_findings(options.old)
    new = read_findings(options.new)
    print(diff_sites(old, new, options.all).format(options.markdown))
    return False


def _serve(options: argparse.Namespace) -> bool:
    """Serve the built site on 127.0.0.1 until Ctrl+C, and then return False.

    Raises UserError if there is no site or the port cannot be used.
    """
    site = options.out / "site"
    if not (site / "index.html").exists():
        raise UserError(f"There is no site in {site}. Run `auditfolio build` first.")
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on port {options.port} ({error}). Choose another --port.") from None
    print(f"Serving {site} at http://127.0.0.1:{server.server_port}/ (Ctrl+C stops it)", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
    return False


def _schema(_: argparse.Namespace) -> bool:
    """Print the JSON Schema of a study file, and return False."""
    schema = json.dumps(Study.model_json_schema(), indent=2)
    # An editor cannot follow the descriptions' links to the manual, so only their text is kept.
    print(re.sub(r"\[([^\[\]\n]+)\]\([\w-]+\.md[#\w-]*\)", r"\1", schema))
    return False


def _jobs(text: str) -> int:
    """Parse the value of --jobs. Raises ArgumentTypeError unless it is a positive whole number."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    """Return the parser of all commands. It stores the chosen command's handler as `command`.

    `make docs` writes docs/command-reference.md from its help texts.
    """
    parser = argparse.ArgumentParser(
        prog="auditfolio", description="Audit models and decisions in a website."
    )
    parser.add_argument("--version", action="version", version=f"auditfolio {version('auditfolio')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    out = argparse.ArgumentParser(add_help=False)
    out.add_argument(
        "--out", type=Path, default=Path("build"), metavar="DIR", help="the output folder; default: build"
    )
    study = argparse.ArgumentParser(add_help=False, parents=[out])
    study.add_argument(
        "study",
        nargs="?",
        default="audit.yml",
        help="a study file, or a bundled study (demo, dsc180b or interpretability); default: audit.yml",
    )
    study.add_argument("--data", type=Path, metavar="DIR", help=DATA_HELP)
    work = argparse.ArgumentParser(add_help=False, parents=[study])
    work.add_argument(
        "--jobs", type=_jobs, metavar="N", help="the number of worker processes; default: one for each core"
    )
    work.add_argument("--scheduler", metavar="ADDRESS", help="run on the dask cluster at this address")
    for name in ("domain", "model", "analysis"):
        work.add_argument(
            f"--{name}", action="append", default=[], help=f"compute only this {name}; may be repeated"
        )

    markdown = argparse.ArgumentParser(add_help=False)
    markdown.add_argument("--markdown", action="store_true", help="print Markdown, as for a CI job summary")

    def command(
        handler: Callable[..., int], purpose: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        """Add a subcommand that is named after its handler, without the underscore, and return its parser."""
        added = commands.add_parser(handler.__name__[1:], parents=parents, help=purpose, description=purpose)
        added.set_defaults(command=handler)
        return added

    init = command(_init, "write a commented study file, audit.yml, for a table or for images")
    _add_init_arguments(init)
    command(_build, "run the audit, and then render its site", work)
    command(_run, "fit the models, run the analyses, and write the results as JSON artifacts", work)
    command(_render, "turn the artifacts into plot files and the site", out)
    serve = command(_serve, "preview the site on 127.0.0.1", out)
    serve.add_argument("--port", type=int, default=8000, help="the port to listen on; default: 8000")
    command(_check, "report whether each of the study's gates passes", study, markdown)
    report = command(_report, "write the validation report as one HTML or PDF file", out)
    report.add_argument(
        "study",
        nargs="?",
        default="audit.yml" if Path("audit.yml").exists() else None,
        help="the study that the build must match; default: audit.yml, if there is one",
    )
    report.add_argument("--data", type=Path, metavar="DIR", help=DATA_HELP)
    report.add_argument(
        "--to", type=Path, required=True, metavar="FILE", help="the .pdf or .html file to write or replace"
    )
    explain = command(_explain, "write a private table of everyone refused, with their reasons", study)
    _add_explain_arguments(explain)
    compare = command(_diff, "compare the findings of two audits", markdown)
    compare.add_argument("old", type=Path, help="the findings.json of the earlier audit")
    compare.add_argument("new", type=Path, help="the findings.json of the later audit")
    compare.add_argument("--all", action="store_true", help="list every change")
    command(_schema, "print the JSON Schema of a study file")
    return parser


def _add_explain_arguments(explain: argparse.ArgumentParser) -> None:
    """Add the arguments that only `explain` takes to its parser."""
    add = explain.add_argument
    add("--to", type=Path, required=True, metavar="FILE", help="the CSV file to write, which must be new")
    add("--rows", type=Path, metavar="TABLE", help="a table of new rows to explain; default: the test set")
    for name in ("domain", "model"):
        add(f"--{name}", help=f"the {name} to explain, if the study has several")
    add(
        "--against",
        choices=("accepted", "borderline", "everyone"),
        default="accepted",
        help="the rows that refused rows are compared with; default: accepted",
    )
    add("--plans", action="store_true", help="add each person's cheapest plan, from the study's actions")
    add(
        "--allow",
        action="append",
        default=[],
        metavar="COLUMN",
        help="continue although this column differs from the audited one; may be repeated",
    )


def _add_init_arguments(init: argparse.ArgumentParser) -> None:
    """Add the arguments of `init` to its parser, in groups. All are optional."""
    init.add_argument(
        "table",
        type=Path,
        nargs="?",
        help="a CSV, TSV, Parquet or Excel file, a folder of images, or an .npz file",
    )
    init.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="set any key of the domain, as in encoding=cp1252; may be repeated",
    )
    init.add_argument(
        "--github",
        action="store_true",
        help="also write a GitHub workflow that publishes the audit; with no table, write only that",
    )
    _add_outcome_arguments(init.add_argument_group("the outcome"))
    _add_model_arguments(init.add_argument_group("your own model or decisions"))
    _add_column_arguments(init.add_argument_group("other columns"))


def _add_outcome_arguments(group: argparse._ArgumentGroup) -> None:
    """Add the options of `init` that describe the target."""
    add = group.add_argument
    add("--target", "--event", metavar="COLUMN", help="the column of actual outcomes or events")
    add("--task", choices=TASKS_WITH_TARGET, help="the kind of prediction; default: binary")
    add(
        "--positive",
        action="append",
        metavar="VALUE",
        help="the outcome's positive value, or with no outcome the positive decision; may be repeated",
    )
    add("--positive-is", choices=("good", "bad"), help="what the positive outcome is for the person")
    add("--above", metavar="NUMBER", help="make a numeric target binary at a number, at mean or at median")
    add("--aim", metavar="NUMBER", help="for regression, the value that a prediction should reach")
    add("--duration", metavar="COLUMN", help="the column of follow-up times, for a time-to-event outcome")
    add("--horizon", metavar="TIME", help="the time by which the event must occur, in the unit of --duration")
    add("--no-horizon", action="store_true", help="confirm that no outcome is censored")


def _add_model_arguments(group: argparse._ArgumentGroup) -> None:
    """Add the options of `init` that describe a supplied model. --model excludes --huggingface."""
    model = group.add_mutually_exclusive_group()
    model.add_argument("--model", metavar="FILE", help="a saved model, or MODULE:NAME to import one")
    model.add_argument("--huggingface", metavar="NAME", help="a Hugging Face classifier's name or folder")
    add = group.add_argument
    add("--decision", metavar="COLUMN", help="a column of recorded decisions to audit; needs no outcome")
    add("--scores", metavar="COLUMN", help="a column of scores or predictions to audit; needs no outcome")
    add("--threshold", metavar="NUMBER", help="the score from which a decision is positive")
    add("--positive-class", metavar="VALUE", help="the decision that predicts the positive outcome")
    add("--environment", metavar="PATH", help="the virtual environment in which the model runs")
    add("--production-scores", metavar="COLUMN", help="scores from production that the model must reproduce")
    add("--exposure", metavar="COLUMN", help="the column that multiplies the model's expected value")
    add("--offset", metavar="COLUMN", help="the column that is added to the model's linear predictor")
    add("--head", metavar="OUTPUT", help="the index or key of the output to audit, if the model has several")
    add("--label", metavar="OUTPUT", help="the index or name of the label to audit, in a multi-label model")
    add("--pixels", metavar="SCALE", help="the scale of pixels for --model: 0-1, 0-255, signed or imagenet")


def _add_column_arguments(group: argparse._ArgumentGroup) -> None:
    """Add the options of `init` that describe the table's other columns. --image excludes --text."""
    add = group.add_argument
    for name, meaning in (("sensitive", "a sensitive attribute"), ("strata", "a column of sites or cohorts")):
        add(f"--{name}", action="append", default=[], metavar="COLUMN", help=f"{meaning}; may be repeated")
    add("--weights", metavar="COLUMN", help="the column of sampling weights")
    add("--counts", metavar="COLUMN", help="the column that says how many people each row stands for")
    add("--not-counts", action="store_true", help="confirm that no column holds counts of people")
    medium = group.add_mutually_exclusive_group()
    medium.add_argument("--text", metavar="COLUMN", help="the column of texts that the models read")
    medium.add_argument("--image", metavar="COLUMN", help="the column of images, or of their paths")
    add("--size", type=int, metavar="PIXELS", help="the height and width to which images are resized")
