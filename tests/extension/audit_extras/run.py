from audit_extras.specs import Limit
from auditfolio.experiments.context import Result
from auditfolio.experiments.stats import intervals


def run(context):
    share = intervals.rate(context.model.decisions, context.dataset.test.design)
    capacity = context.settings.capacity
    verdict = "overloaded" if share.low > capacity else "manageable"
    return Result([share.finding("flagged", verdict=verdict, detail=Limit(capacity=capacity))])
