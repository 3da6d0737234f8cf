title: Mortgage denial audit, the alternative
domains:
  # `auditfolio diff` matches domains and models by name, so both keep their names from study.yml.
  mortgages:
    title: Mortgages
    data: hmda.csv
    credit: Munnell, Tootell, Browne and McEneaney (1996), from the R package AER.
    rows_are: applicants
    target: {column: deny, positive: yes, positive_is: bad, label: denied, negative_label: approved}
    models:
      # A saved alternative has its own threshold.
      - {name: production, file: fairer.joblib}
    columns:
      afam: {label: race, names: {yes: African American, no: not African American}}
      single: {label: marital status, names: {yes: single, no: not single}}
      pirat: {label: payments to income}
      lvrat: {label: loan to value}
      chist: {label: consumer credit grade}
      phist: {label: bad public credit record}
      insurance: {label: denied mortgage insurance}
    sensitive: [afam, single]
    actions:
      lvrat: {direction: down, step: 0.05, cost: 1}
      pirat: {direction: down, step: 0.02, cost: 1}
gates:
  - {analysis: performance, metric: auc, min: 0.7}
  - {analysis: fairness, verdict: disparity}
