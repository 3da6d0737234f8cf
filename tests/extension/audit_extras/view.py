def describe(finding, words):
    model = words.model(finding.model)
    return f"{model} flags {finding.value:.0%}; staff can handle {finding.detail.capacity:.0%}."


def answer(results):
    return " ".join(describe(finding, results.words) for finding in results.find("flagged"))
