"""The synthetic table that several benchmarks share. It imports no peer, so any of them can."""

from sklearn.datasets import make_classification


def classification(n_rows, n_columns=20, classes=2, seed=0):
    return make_classification(
        n_rows,
        n_columns,
        n_informative=10,
        n_redundant=4,
        n_clusters_per_class=4,
        flip_y=0.03,
        n_classes=classes,
        random_state=seed,
    )
