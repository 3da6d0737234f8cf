title: A sample of format 2
domains:
  loans:
    data: loans.csv
    target: {column: y, positive_is: bad}
    models: [lightgbm]
    sensitive: [sex]
    time: when
    graph: [age -> job -> income -> amount]
    errors: [{kind: false_negative, treatment: job, treated: employed}]
    actions: {amount: {direction: down, step: 500}}
    expect: {amount: rises}
    effort: {rows: 40, grid: 3, repeats: 2}
  prices:
    data: prices.csv
    target: {column: y, task: regression, positive_is: good}
    models: [{name: vendor, scores: p}]
    sensitive: [sex]
    analyses: [performance, fairness]
  grades:
    data: grades.csv
    target: {column: y, task: multiclass, positive: A, positive_is: good}
    models: [{name: grader, decisions: picked}]
    sensitive: [sex]
    analyses: [performance, fairness]
  hires:
    data: hires.csv
    target: {positive_is: good, label: selected}
    models: [{name: screener, decisions: status, positive_class: offer}]
    sensitive: [sex]
    analyses: [performance, fairness]
gates:
  - {analysis: performance, domain: loans, metric: auc, min: 0.6}
  - {analysis: fairness, domain: loans, verdict: disparity}
  - {analysis: fairness, domain: hires, verdict: disparity}
