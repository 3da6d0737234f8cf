# The default appendix of the report. To use another, copy this file and name it under report.mapping.
# Each `asks` summarises an item of Annex IV of Regulation (EU) 2024/1689, and is not the legal text.
title: EU AI Act, Annex IV
introduction: >-
  Annex IV of Regulation (EU) 2024/1689 lists the technical documentation of a high-risk AI system. This table
  summarises each item, and shows which parts of this report bear on it. It does not say that those parts are
  sufficient, or that the system meets the Act.
items:
  - item: 1(a)
    asks: Intended purpose, provider, and version in relation to earlier versions.
    evidence: [intended_use]
    headings: [Provider and version]
    lacks: the provider and the version history
  - item: 1(b)
    asks: Interaction with other hardware, software or AI systems.
    headings: [Interaction with other systems]
  - item: 1(c)
    asks: Versions of relevant software or firmware, and requirements for updates.
    evidence: [provenance]
    headings: [Software and updates]
    lacks: the deployed software, and requirements for updates
  - item: 1(d)
    asks: The forms in which the system is placed on the market or put into service.
    headings: [Distribution]
  - item: 1(e)
    asks: The hardware on which it is intended to run.
    headings: [Hardware]
  - item: 1(f)
    asks: If it is a component of a product, pictures of the product's features, marking and layout.
    headings: [Product]
  - item: 1(g)
    asks: The user interface for the deployer.
    headings: [User interface]
  - item: 1(h)
    asks: Instructions for use for the deployer.
    headings: [Instructions for use]
  - item: 2(a)
    asks: Methods and steps of development, with any pre-trained systems or third-party tools.
    headings: [Development]
  - item: 2(b)
    asks: "Design: general logic, key choices, what is optimised, relevance of parameters, expected output and trade-offs."
    evidence: [models, permutation_importance, shapley, thresholds, alternatives]
    headings: [Design]
    lacks: the rationale and assumptions of the design
  - item: 2(c)
    asks: System architecture, and the computational resources used.
    headings: [Architecture]
  - item: 2(d)
    asks: "Training methods and data: provenance, scope, selection, labelling and cleaning."
    evidence: [data]
    headings: [Training data]
    lacks: how the training data was obtained, labelled and cleaned
  - item: 2(e)
    asks: Assessment of human oversight (Article 14), and of measures that help deployers to interpret outputs.
    headings: [Human oversight]
  - item: 2(f)
    asks: Pre-determined changes to the system and its performance.
    headings: [Planned changes]
  - item: 2(g)
    asks: >-
      Validation and testing: procedures, data, metrics of accuracy and robustness, potentially discriminatory
      impacts, test logs, and dated and signed reports.
    evidence: [criteria, data, performance, strata, comparison, fairness, robustness, sign_off]
    headings: [Validation]
    lacks: test logs, and tests of other requirements
  - item: 2(h)
    asks: Cybersecurity measures.
    headings: [Cybersecurity]
  - item: "3"
    asks: >-
      Monitoring, functioning and control: capabilities and limits, accuracy overall and for specific groups,
      foreseeable unintended outcomes and risks, human oversight, and specifications of input data.
    evidence: [models, performance, strata, fairness, slices, shortcuts, limits]
    headings: [Monitoring and control]
    lacks: risks to health, safety and fundamental rights, and human oversight
  - item: "4"
    asks: Why the performance metrics are appropriate for this system.
    headings: [Choice of metrics]
  - item: "5"
    asks: The risk management system (Article 9).
    evidence: [accepted]
    headings: [Risk management]
    lacks: the risk management system itself
  - item: "6"
    asks: Relevant changes that the provider made during the system's lifecycle.
    headings: [Changes]
  - item: "7"
    asks: The harmonised standards that were applied, or the solutions adopted in their place.
    headings: [Standards]
  - item: "8"
    asks: A copy of the EU declaration of conformity (Article 47).
    headings: [Declaration of conformity]
  - item: "9"
    asks: The system and plan for monitoring performance after it is placed on the market (Article 72).
    headings: [Post-market monitoring]
