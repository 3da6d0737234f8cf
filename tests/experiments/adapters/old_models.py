"""Fit and save ordinary pipelines with whichever scikit-learn runs this script, and record their predictions.

It reads train.csv and table.csv in the current folder. It must run on Python 3.8.
"""

import warnings

import joblib
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

CLASSIFIERS = {
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=20, random_state=0),
    "bayes": GaussianNB(),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0),
    "calibrated": CalibratedClassifierCV(linear_model.RidgeClassifier(), cv=2),
    "forest": ensemble.RandomForestClassifier(20, random_state=0),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=20),
    "logistic": linear_model.LogisticRegression(),
    "neighbours": neighbors.KNeighborsClassifier(15),
    "perceptron": neural_network.MLPClassifier(8, max_iter=50, random_state=0),
    "search": GridSearchCV(linear_model.LogisticRegression(), {"C": [0.1, 1]}, cv=2),
    "svc": svm.SVC(probability=True, random_state=0),
    "tree": tree.DecisionTreeClassifier(max_depth=4, random_state=0),
    "voting": ensemble.VotingClassifier(
        [("bayes", GaussianNB()), ("logistic", linear_model.LogisticRegression())], voting="soft"
    ),
}

warnings.simplefilter("ignore")
train = pd.read_csv("train.csv")
rows = pd.read_csv("table.csv").drop(columns="y")
predictions = {}
for name, classifier in CLASSIFIERS.items():
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "amount", "age"]),
        (OneHotEncoder(handle_unknown="ignore"), ["job", "sex"]),
        sparse_threshold=0,
    )
    model = make_pipeline(encode, classifier).fit(train.drop(columns="y"), train["y"])
    joblib.dump(model, f"{name}.joblib")
    predictions[f"{name} probability"] = model.predict_proba(rows)[:, 1]
    predictions[f"{name} decision"] = model.predict(rows)
pd.DataFrame(predictions).to_csv("predictions.csv", index=False)
