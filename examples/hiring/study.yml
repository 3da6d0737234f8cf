title: Callback audit
domains:
  applications:
    title: Job applications
    data: applications.csv
    credit: Bertrand and Mullainathan (2004), from the R package AER.
    rows_are: applicants
    # The target has no column, because nobody knows who would have done the job well.
    # Impact ratios need to know that a callback is good for the applicant.
    target: {positive_is: good, label: called back, negative_label: not called back}
    models:
      # The "model" is the column of recorded decisions.
      - {name: employers, decisions: call, positive_class: yes}
    # The site's words for the columns and their values.
    columns:
      ethnicity: {names: {afam: African American, cauc: White}}
      city: {names: {boston: Boston, chicago: Chicago}}
    # The protected attributes. Their groups are compared, and so are their intersections.
    sensitive: [ethnicity, gender]
    # Each comparison is repeated within the cities.
    strata: [city]
# The conditions that `auditfolio check` tests.
gates:
  # No significant difference beyond the tolerance, in any fairness test.
  - {analysis: fairness, verdict: disparity}
  # The four-fifths rule as plain arithmetic, with no significance test.
  - {analysis: fairness, metric: impact_ratio, feature: ethnicity, min: 0.8}
  - {analysis: fairness, metric: impact_ratio, feature: gender, min: 0.8}
