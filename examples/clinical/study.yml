title: External validation of a five-year risk model
domains:
  gbsg:
    title: GBSG cohort
    data: gbsg.csv
    credit: The German Breast Cancer Study Group, from the R package survival. See Royston and Altman (2013).
    rows_are: patients
    intended_use: Estimates the five-year risk of recurrence or death after surgery for breast cancer. For teaching only.
    target:
      event: event    # 1 for recurrence or death, and 0 for a censored patient
      duration: days  # until the event, or the end of follow-up
      horizon: 1826   # five years, in the unit of the duration
      unit: days
      positive_is: bad
      label: recurrence or death
      negative_label: recurrence-free
    # Each model is a column of risks by the horizon. A risk of 50% or more flags the patient.
    # The model in use comes first, because the others are compared with it.
    models:
      - {name: Current, scores: current_risk, threshold: 0.5}
      - {name: New, scores: new_risk, threshold: 0.5}
    # The main metrics are repeated for each level of this column. A multicentre study would name its sites.
    strata: [meno]
    # A confidential audit: no figure is withheld for privacy, so share it only with people who may see the data.
    publish: {exact: true}
    # The site's words for the columns and their values.
    columns:
      meno: {label: menopausal status, type: category, names: {0: premenopausal, 1: postmenopausal}}
      nodes: {label: positive lymph nodes}
      pgr: {label: progesterone receptors}
      er: {label: oestrogen receptors}
      hormon: {label: hormonal therapy}
# The acceptance criteria. With `interval: true`, the whole 95% interval must meet the limit.
gates:
  # Discrimination.
  - {analysis: performance, metric: auc, model: New, min: 0.65, interval: true}
  # Calibration: the intervals of the slope and the intercept are close to their ideals.
  - {analysis: performance, verdict: miscalibrated, model: New}
  # Non-inferiority to the current model, with a margin of 0.02.
  - {analysis: comparison, metric: auc_difference, min: -0.02, interval: true}
report:
  signatures: [Model owner, Statistician, Clinical lead]
