from sklearn.neighbors import KNeighborsClassifier

from auditfolio.experiments.models.trained.estimators import fit_estimator


def fit(dataset, seed):
    return fit_estimator(KNeighborsClassifier(25), dataset, "a vote of 25 neighbours")
