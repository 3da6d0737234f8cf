title: Lesion classifier audit
domains:
  scans:
    title: Generated scans
    # A folder for each class. It is read as a table with the columns `image` and `label`.
    data: scans
    image: image
    rows_are: scans
    target: {column: label, positive: lesion, positive_is: bad, label: lesion, negative_label: healthy}
    models:
      # `pixels` is the scale that the model was fitted on.
      - {name: classifier, file: model.joblib, pixels: 0-1}
# The conditions that `auditfolio check` tests.
gates:
  - {analysis: performance, metric: auc, min: 0.8}
  - {analysis: shortcuts, verdict: suspect}
