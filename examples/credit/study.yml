title: Mortgage denial audit
domains:
  mortgages:
    title: Mortgages
    data: hmda.csv
    credit: Munnell, Tootell, Browne and McEneaney (1996), from the R package AER.
    rows_are: applicants
    # The model predicts a denial, which is bad for the applicant.
    target: {column: deny, positive: yes, positive_is: bad, label: denied, negative_label: approved}
    models:
      # It denies an application whose probability of denial is 0.2 or more.
      - {name: production, file: model.joblib, threshold: 0.2}
    # The site's words for the columns and their values.
    columns:
      afam: {label: race, names: {yes: African American, no: not African American}}
      single: {label: marital status, names: {yes: single, no: not single}}
      pirat: {label: payments to income}
      lvrat: {label: loan to value}
      chist: {label: consumer credit grade}
      phist: {label: bad public credit record}
      insurance: {label: denied mortgage insurance}
    # The protected attributes, whose groups are compared.
    sensitive: [afam, single]
    # Optional: what you assume causes what. The causal results hold only if this is right.
    graph:
      - afam -> chist -> deny
      - afam -> lvrat -> insurance -> deny
      - lvrat -> pirat -> deny
      - phist -> chist
    # Optional: does a loan of over 80% of the home's value cause wrong denials?
    errors:
      - {kind: false_positive, treatment: lvrat, above: 0.8}
    # Optional: what an applicant can change, in what steps, and the cost of a step.
    actions:
      lvrat: {direction: down, step: 0.05, cost: 1}
      pirat: {direction: down, step: 0.02, cost: 1}
# The conditions that `auditfolio check` tests.
gates:
  - {analysis: performance, metric: auc, min: 0.7}
  - {analysis: fairness, verdict: disparity}
