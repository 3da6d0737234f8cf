"""`make bench`: how many times faster each analysis is than the stock calls, in CPU time on one thread."""

import argparse
import logging
import warnings
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from auditfolio.experiments.models.attribution import contributions
from auditfolio.specs.registry import DEFAULT_MODELS
from benchmarks.pairs import PAIRS, Timing
from benchmarks.subjects import PIPELINE, subject


def measure(name: str, data: Path | None, analyses: list[str]) -> dict[str, Timing]:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        audited = subject(name, data)
        model, x = audited.audit.models[audited.name], audited.audit.dataset.test.x[:50].copy()
        # Compiled code is cached on disk after its first use, so loading it is left out, as imports are.
        model.predict_with(x, 0, x[:2, 0])
        contributions(model, x, x[:1], 1, 0)
        timings = {analysis: PAIRS[analysis](audited) for analysis in analyses}
    if len(analyses) == len(PAIRS):
        for label, skipped in (("all", ""), ("all but fairness", "fairness")):
            counted = [timings[analysis] for analysis in analyses if analysis != skipped]
            timings[label] = Timing(sum(item.ours for item in counted), sum(item.stock for item in counted))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of the dsc180b tables")
    parser.add_argument("--model", action="append", choices=[*DEFAULT_MODELS, PIPELINE])
    parser.add_argument("--analysis", action="append", choices=list(PAIRS))
    options = parser.parse_args()
    names = options.model or [PIPELINE, *DEFAULT_MODELS]
    print("| Model | Analysis | Ours, s | Stock, s | Ratio | Note |\n|---|---|---|---|---|---|")
    tasks = (delayed(measure)(name, options.data, options.analysis or list(PAIRS)) for name in names)
    for name, timings in zip(names, Parallel(-1, return_as="generator")(tasks), strict=True):
        for analysis, (ours, stock, note) in timings.items():
            print(
                f"| {name} | {analysis} | {ours:.2f} | {stock:.2f} | {stock / max(ours, 1e-3):.1f}× | "
                f"{note} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
