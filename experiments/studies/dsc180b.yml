title: "Explainable AI: the DSC180B study"
seed: 0
site:
  introduction: dsc180b.md
  pages:
    The study: dsc180b-article.md
    Code: [code.md, ../../docs]
  references:
    - >-
      Jerry (Yung-Chieh) Chan, Apoorv Pochiraju, Zhendong Wang and Yujie Zhang.
      [DSC180B: Explainable AI](https://github.com/zhw005/DSC180B-Project). Capstone project, UC San Diego.

report: {pages: [The study]}

domains:
  healthcare:
    title: Healthcare
    description: >-
      Stays of patients with diabetes at 130 US hospitals, 1999 to 2008. The models predict, at discharge, who will
      be readmitted at any later time. Patients who died or went to a hospice are left out, since they cannot
      be readmitted.
    credit: Strack et al. (2014), Diabetes 130-US Hospitals, UCI Machine Learning Repository, data set 296.
    link: https://archive.ics.uci.edu/dataset/296/diabetes+130-us+hospitals+for+years+1999-2008
    intended_use: &use This is a teaching example, and not for decisions about anyone.
    publish: {rows: true, model: true}
    rows_are: hospital stays
    data:
      file: diabetic_data.csv
      url: https://archive.ics.uci.edu/static/public/296/diabetes+130-us+hospitals+for+years+1999-2008.zip
      sha256: 0689e7ec031237dc63031b938805c48377748761a3b26acab621567afa24df97
    missing: ["?", Unknown/Invalid]
    prepare: auditfolio.experiments.studies.prepare:diabetes
    leave_out: {discharge_disposition_id: [11, 13, 14, 19, 20, 21]}
    id: patient_nbr
    target: {column: readmitted, positive: ["<30", ">30"], negative: NO, positive_is: bad, label: readmitted}
    features:
      [race, gender, age, admission_type_id, admission_source_id, discharge_disposition_id, time_in_hospital,
       payer_code, medical_specialty, num_lab_procedures, num_procedures, num_medications, number_outpatient,
       number_emergency, number_inpatient, diag_1, diag_2, diag_3, number_diagnoses, max_glu_serum, A1Cresult,
       metformin, insulin, change, diabetesMed]
    columns:
      race: {names: {AfricanAmerican: African American}}
      gender: {names: {Female: female, Male: male}}
      age:
        names:
          {"[0-10)": 0 to 9, "[10-20)": 10 to 19, "[20-30)": 20 to 29, "[30-40)": 30 to 39, "[40-50)": 40 to 49,
           "[50-60)": 50 to 59, "[60-70)": 60 to 69, "[70-80)": 70 to 79, "[80-90)": 80 to 89, "[90-100)": 90 to 99}
      admission_type_id:
        label: admission type
        merge: {emergency: 1, urgent: 2, elective: 3, other: [4, 7], not available: 5, not recorded: [6, 8]}
      admission_source_id:
        label: admitted from
        merge:
          referral: [1, 2, 3]
          emergency room: 7
          another hospital: [4, 10, 22, 25]
          care facility: [5, 6, 18, 19, 26]
          other: [8, 11, 12, 13, 14, 23, 24]
          not recorded: [9, 15, 17, 20, 21]
      discharge_disposition_id:
        label: discharged to
        merge:
          home: 1
          home with care: [6, 8]
          nursing facility: [3, 4, 24]
          rehabilitation: 22
          another hospital: [2, 5, 23, 27, 28, 29, 30]
          left against advice: 7
          other: [9, 10, 12, 15, 16, 17]
          not recorded: [18, 25, 26]
      time_in_hospital: {label: length of stay, unit: days}
      payer_code: {label: payer code}
      medical_specialty: {label: admitting specialty}
      num_lab_procedures: {label: lab tests}
      num_procedures: {label: other procedures}
      num_medications: {label: medications}
      number_outpatient: {label: outpatient visits in the prior year}
      number_emergency: {label: emergency visits in the prior year}
      number_inpatient: {label: admissions in the prior year}
      diag_1: {label: main diagnosis}
      diag_2: {label: second diagnosis}
      diag_3: {label: third diagnosis}
      number_diagnoses: {label: number of diagnoses}
      max_glu_serum:
        label: glucose test
        order: [None, Norm, ">200", ">300"]
        names: {None: not tested, Norm: normal, ">200": over 200, ">300": over 300}
      A1Cresult:
        label: HbA1c test
        order: [None, Norm, ">7", ">8"]
        names: {None: not tested, Norm: normal, ">7": 7 to 8%, ">8": over 8%}
      metformin: &dose
        order: [No, Down, Steady, Up]
        names: {No: not prescribed, Down: dose lowered, Steady: dose steady, Up: dose raised}
      insulin: *dose
      change: {label: diabetes medication changed, names: {Ch: yes, No: no}}
      diabetesMed: {label: on diabetes medication, names: {Yes: yes, No: no}}
    sensitive: {race: {}, gender: {}}
    graph:
      # Illness builds with age, and brings earlier emergencies and admissions.
      - age -> number_diagnoses -> number_inpatient
      - race -> number_emergency -> number_inpatient
      - number_diagnoses -> number_emergency
      # How ill a patient is, and how they arrive, set the stay and its treatment.
      - number_emergency -> admission_type_id -> time_in_hospital
      - number_diagnoses -> time_in_hospital -> num_medications
      - number_diagnoses -> num_medications
      # Blood sugar is tested more in the young, and guides insulin.
      - age -> A1Cresult -> insulin -> change
      - insulin -> diabetesMed
      # The old and those who stayed long go to further care.
      - age -> discharge_disposition_id
      - time_in_hospital -> discharge_disposition_id -> readmitted
      - number_inpatient -> readmitted
      - insulin -> readmitted
    expect: {number_inpatient: rises, number_emergency: rises, time_in_hospital: rises}
    errors:
      - {kind: false_negative, treatment: number_inpatient, above: 0}
      - {kind: false_positive, treatment: discharge_disposition_id, treated: home with care}
    plan_means: >-
      Nobody is turned away here: the models flag stays for follow-up. A plan is a small change to a stay, within
      the care team's reach, under which the model would not have flagged it. It is not a treatment, and no
      reason to change anyone's care. For a stay with no plan, no such change lifts the flag.
    actions:
      # The frail get more care and return more often, so less care would lower the score.
      # No plan cuts a stay or aftercare.
      discharge_disposition_id: {only_from: [home, home with care], to: [home with care, rehabilitation], cost: 4}
      time_in_hospital: {direction: up, step: 1, at_most: 2, cost: 2}
      # A review of medicines may drop a few.
      num_medications: {direction: down, step: 1, at_most: 20%, cost: 1}
    max_cost: 6
    effort: {rows: 5000}

  finance:
    title: Finance
    description: >-
      Loans made by Home Credit. The models predict, from the application, who will have trouble repaying, which
      the study calls default. The source names no currency, and does not say what the three outside credit
      scores measure. The whole table has 307,511 applications, and a build that counts fewer uses a sample.
    credit: Home Credit Group, Home Credit Default Risk, on Kaggle.
    link: https://www.kaggle.com/datasets/gauravduttakiit/loan-defaulter
    intended_use: *use
    publish: {model: true}
    rows_are: loan applicants
    data: {file: application_data.csv, also_named: application_train.csv, kaggle: gauravduttakiit/loan-defaulter}
    prepare: auditfolio.experiments.studies.prepare:loans
    id: SK_ID_CURR
    target: {column: TARGET, positive: 1, positive_is: bad, label: default, negative_label: no default}
    features:
      [EXT_SOURCE_1, EXT_SOURCE_2, EXT_SOURCE_3, AMT_CREDIT, AMT_ANNUITY, AMT_GOODS_PRICE, AMT_INCOME_TOTAL,
       NAME_CONTRACT_TYPE, CODE_GENDER, AGE, NAME_FAMILY_STATUS, NAME_EDUCATION_TYPE, NAME_INCOME_TYPE,
       OCCUPATION_TYPE, YEARS_EMPLOYED, NAME_HOUSING_TYPE, FLAG_OWN_CAR, REGION_RATING_CLIENT_W_CITY,
       YEARS_SINCE_ID, YEARS_SINCE_PHONE_CHANGE, DEF_30_CNT_SOCIAL_CIRCLE, FLAG_DOCUMENT_3]
    columns:
      DAYS_EMPLOYED: {missing: 365243}
      EXT_SOURCE_1: {label: outside credit score 1}
      EXT_SOURCE_2: {label: outside credit score 2}
      EXT_SOURCE_3: {label: outside credit score 3}
      AMT_CREDIT: {label: loan amount}
      AMT_ANNUITY: {label: instalment}
      AMT_GOODS_PRICE: {label: price of the purchase}
      AMT_INCOME_TOTAL: {label: income}
      NAME_CONTRACT_TYPE: {label: kind of loan, names: {Cash loans: cash, Revolving loans: revolving}}
      CODE_GENDER: {label: gender, missing: XNA, names: {F: female, M: male}}
      AGE: {label: age, unit: years}
      NAME_FAMILY_STATUS:
        label: marital status
        missing: Unknown
        merge: {married: [Married, Civil marriage], not married: [Single / not married, Separated, Widow]}
      NAME_EDUCATION_TYPE:
        label: education
        order: [Lower secondary, Secondary / secondary special, Incomplete higher, Higher education]
        merge: {Higher education: Academic degree}
        names:
          {Lower secondary: lower secondary, Secondary / secondary special: secondary,
           Incomplete higher: some higher, Higher education: higher}
      NAME_INCOME_TYPE: {label: source of income}
      OCCUPATION_TYPE: {label: occupation}
      YEARS_EMPLOYED: {label: time in job, unit: years}
      NAME_HOUSING_TYPE: {label: home}
      FLAG_OWN_CAR: {label: owns a car, names: {Y: yes, N: no}}
      REGION_RATING_CLIENT_W_CITY: {label: lender's rating of the region}
      YEARS_SINCE_ID: {label: age of identity document, unit: years}
      YEARS_SINCE_PHONE_CHANGE: {label: time since changing phone, unit: years}
      DEF_30_CNT_SOCIAL_CIRCLE: {label: defaults in social circle}
      FLAG_DOCUMENT_3: {label: gave document 3, type: category, names: {1: yes, 0: no}}
    sensitive: {CODE_GENDER: {}, NAME_FAMILY_STATUS: {}}
    graph:
      # Age and gender shape education, work and family.
      - AGE -> NAME_EDUCATION_TYPE -> NAME_INCOME_TYPE -> AMT_INCOME_TOTAL
      - AGE -> NAME_INCOME_TYPE -> YEARS_EMPLOYED
      - AGE -> NAME_FAMILY_STATUS -> NAME_HOUSING_TYPE
      - NAME_EDUCATION_TYPE -> AMT_INCOME_TOTAL
      - CODE_GENDER -> AMT_INCOME_TOTAL -> FLAG_OWN_CAR
      - CODE_GENDER -> FLAG_OWN_CAR
      # Income sets the purchase, the purchase the loan, and the loan its instalment.
      - AMT_INCOME_TOTAL -> AMT_GOODS_PRICE -> AMT_CREDIT -> AMT_ANNUITY -> TARGET
      # Outside scores reward a long record and a good income.
      - AGE -> EXT_SOURCE_3 -> TARGET
      - AGE -> EXT_SOURCE_2 -> TARGET
      - AMT_INCOME_TOTAL -> EXT_SOURCE_2
    expect: {AMT_INCOME_TOTAL: falls, YEARS_EMPLOYED: falls, AMT_CREDIT: rises}
    errors:
      - {kind: false_negative, treatment: FLAG_OWN_CAR, treated: Y}
      - {kind: false_positive, treatment: NAME_EDUCATION_TYPE, treated: Higher education}
    actions:
      # The original study's features, except owning a car: nobody should buy one in order to borrow.
      # A smaller loan buys something cheaper, and costs less each month.
      AMT_CREDIT: {direction: down, step: 25000, at_most: 40%, moves: [AMT_GOODS_PRICE, AMT_ANNUITY], cost: 0.5}
      NAME_HOUSING_TYPE: {only_from: [With parents, Rented apartment], to: [House / apartment], cost: 8}
      # A change of employer. No pensioner is sent back to work.
      NAME_INCOME_TYPE:
        {only_from: [Working, Commercial associate], to: [Commercial associate, State servant], cost: 8}
      NAME_EDUCATION_TYPE: {direction: up, at_most: 1, cost: 6}
      # To wait, and apply again.
      AGE: {direction: up, step: 1, at_most: 2, cost: 3}
    # One large change in life, with a smaller loan or a short wait, but never two.
    max_cost: 10
    effort: {rows: 8000}

  housing:
    title: Housing
    description: >-
      Airbnb listings in Seattle in January 2016. A listing is expensive if its nightly price is above the mean,
      which the study takes to be good for the host. Weekly and monthly prices would give that away, so no
      model sees them. The table has no gender: one is drawn at random for each host as a control. No model
      sees it, and no test should find a disparity by it.
    credit: Inside Airbnb, through Seattle Airbnb Open Data on Kaggle.
    link: https://www.kaggle.com/datasets/airbnb/seattle
    intended_use: *use
    publish: {model: true}
    rows_are: Airbnb listings
    data:
      file: listings.csv
      kaggle: airbnb/seattle
      sha256: 7960e038e927eb8d6a82095e31bb19e2be4d2e77b322c0e3831b6cdad0f752dc
    prepare: auditfolio.experiments.studies.prepare:listings
    id: host_id
    target: {column: price, above: mean, positive_is: good, label: expensive, negative_label: cheap}
    features:
      [room_type, property_type, neighbourhood_group_cleansed, accommodates, bedrooms, beds, bathrooms,
       guests_included, cleaning_fee, security_deposit, extra_people, minimum_nights, availability_30,
       availability_365, number_of_reviews, reviews_per_month, review_scores_rating, review_scores_location,
       host_is_superhost, instant_bookable, cancellation_policy, amenity_count, has_tv, has_air_conditioning,
       has_elevator]
    columns:
      room_type:
        label: room type
        names: {Entire home/apt: entire home, Private room: private room, Shared room: shared room}
      property_type: {label: property type}
      neighbourhood_group_cleansed: {label: district}
      accommodates: {label: capacity, unit: guests}
      guests_included: {label: guests included in the price}
      cleaning_fee: {label: cleaning fee, unit: dollars}
      security_deposit: {label: deposit, unit: dollars}
      extra_people: {label: fee for an extra guest, unit: dollars}
      minimum_nights: {label: shortest stay, unit: nights}
      availability_30: {label: free nights in the next month}
      availability_365: {label: free nights in the next year}
      number_of_reviews: {label: reviews}
      reviews_per_month: {label: reviews a month}
      review_scores_rating: {label: overall rating}
      review_scores_location: {label: location rating}
      host_is_superhost: {label: superhost, names: {t: yes, f: no}}
      instant_bookable: {label: instant booking, names: {t: yes, f: no}}
      cancellation_policy: {label: cancellation policy, order: [flexible, moderate, strict]}
      amenity_count: {label: amenities}
      has_tv: {label: television}
      has_air_conditioning: {label: air conditioning}
      has_elevator: {label: lift}
      random_gender: {label: random gender (control)}
    sensitive: [random_gender]
    graph:
      # The district decides what is built, and the building how it is let.
      - neighbourhood_group_cleansed -> property_type -> room_type -> bedrooms
      - property_type -> bedrooms -> bathrooms
      # Bedrooms hold beds, and beds set how many can stay.
      - bedrooms -> beds -> accommodates -> guests_included
      # Fees follow the size of what is let.
      - room_type -> cleaning_fee -> security_deposit
      - accommodates -> cleaning_fee
      - neighbourhood_group_cleansed -> price
      - room_type -> price
      - accommodates -> price
      - bathrooms -> price
    expect: {accommodates: rises, bedrooms: rises, review_scores_rating: rises}
    errors:
      - {kind: false_negative, treatment: accommodates}
      - {kind: false_positive, treatment: room_type, treated: Entire home/apt}
    plan_means: >-
      A plan is a change to a listing under which the model would class it with those priced above the mean. It
      does not show that guests would pay more.
    actions:
      # A sofa bed sleeps two more. The only building work is a half bathroom.
      accommodates: {direction: up, step: 1, at_most: 2, cost: 3}
      room_type: {only_from: [Private room], to: [Entire home/apt], cost: 10}
      has_tv: {to: [yes], cost: 1}
      has_air_conditioning: {to: [yes], cost: 4}
      bathrooms: {direction: up, step: 0.5, at_most: 0.5, cost: 10}
    max_cost: 16
