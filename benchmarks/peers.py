"""Other tree learners, each as a function from raw data to a function that predicts.

Every peer gets all the cores, and does whatever encoding it needs inside the timed call. A peer
raises `Unsuited` for work that it cannot do as one comparable tree.
"""

import os

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
import ydf
from attrs import frozen
from sklearn import ensemble, tree

import rulecraft as rc

CORES = os.process_cpu_count()


class Unsuited(Exception):
    pass


@frozen(eq=False)
class Job:
    """`x` is an array, a frame, or the path of a CSV file whose column `y` is the target."""

    x: object
    y: object
    classes: int
    depth: int | None = 8
    weights: object = None
    trees: int = 1


def rulecraft(job):
    options = {"max_depth": job.depth, "weights": job.weights}
    options["task"] = "classification" if job.classes else "regression"
    if job.trees > 1:
        model = rc.bag(job.x, job.y, job.trees, **options)
    else:
        model = rc.fit(job.x, job.y, search="greedy", prune=None, **options)
    return lambda rows: rc.predict(model, rows)


def scikit_learn(job):
    x, y = _loaded(job)
    options = {"max_depth": job.depth} | ({"criterion": "entropy"} if job.classes else {})
    if job.trees > 1:
        kind = ensemble.RandomForestClassifier if job.classes else ensemble.RandomForestRegressor
        model = kind(job.trees, n_jobs=CORES, **options)
    else:
        model = (tree.DecisionTreeClassifier if job.classes else tree.DecisionTreeRegressor)(
            **options
        )
    model.fit(_coded(x), y, sample_weight=job.weights)
    return lambda rows: model.predict(_coded(rows))


def yggdrasil(job):
    x, y = _loaded(job)
    options = {
        "label": "y",
        "task": ydf.Task.CLASSIFICATION if job.classes else ydf.Task.REGRESSION,
        "max_depth": -1 if job.depth is None else job.depth + 1,
        "min_examples": 1,
        "max_vocab_count": -1,
        "num_threads": CORES,
        "weights": None if job.weights is None else "w",
    }
    if job.trees > 1:
        learner = ydf.RandomForestLearner(
            num_trees=job.trees, compute_oob_performances=False, **options
        )
    else:
        learner = ydf.CartLearner(validation_ratio=0.0, **options)
    extra = {"y": y} | ({} if job.weights is None else {"w": job.weights})
    model = learner.train(_by_column(x) | extra, verbose=0)
    return lambda rows: model.predict(_by_column(rows))


def xgboost_exact(job):
    return _xgboost(job, "exact")


def xgboost_binned(job):
    return _xgboost(job, "hist")


def lightgbm_binned(job):
    x, y = _one_tree(job)
    options = {
        "objective": "binary" if job.classes else "regression",
        "max_depth": job.depth,
        "num_leaves": 2**job.depth,
        "min_data_in_leaf": 1,
        "num_threads": CORES,
        "verbose": -1,
    }
    model = lightgbm.train(options, lightgbm.Dataset(_categorical(x), y, weight=job.weights), 1)
    return lambda rows: model.predict(_categorical(rows), num_threads=CORES)


EXACT = {"scikit-learn": scikit_learn, "YDF": yggdrasil, "XGBoost exact": xgboost_exact}
BINNED = {"XGBoost binned": xgboost_binned, "LightGBM binned": lightgbm_binned}


def _xgboost(job, method):
    x, y = _one_tree(job)
    if method == "exact" and _text_columns(x):
        raise Unsuited
    options = {
        "objective": "binary:logistic" if job.classes else "reg:squarederror",
        "tree_method": method,
        "max_depth": job.depth,
        "min_child_weight": 0,
        "nthread": CORES,
    }
    matrix = xgboost.DMatrix(_categorical(x), y, weight=job.weights, enable_categorical=True)
    model = xgboost.train(options, matrix, 1)
    return lambda rows: model.inplace_predict(_categorical(rows))


def _one_tree(job):
    """A booster grows a tree for each of many classes, and has no full-depth mode or forest."""
    if job.classes > 2 or job.depth is None or job.trees > 1:
        raise Unsuited
    return _loaded(job)


def _loaded(job):
    if not isinstance(job.x, str):
        return job.x, job.y
    frame = pl.read_csv(job.x)  # the quickest reader that a peer's user has
    return frame.drop("y").to_numpy(), frame["y"].to_numpy()


def _text_columns(x):
    return list(x.select_dtypes(exclude="number")) if isinstance(x, pd.DataFrame) else []


def _categorical(x):
    text = _text_columns(x)
    return x.astype(dict.fromkeys(text, "category")) if text else x


def _coded(x):
    """Categories as ordinal codes: the cheapest form for scikit-learn."""
    text = _text_columns(x)
    return x.assign(**{name: pd.factorize(x[name], sort=True)[0] for name in text}) if text else x


def _by_column(x):
    if isinstance(x, np.ndarray):
        return {f"x{j}": column for j, column in enumerate(x.T)}
    return {name: x[name].to_numpy() for name in x.columns}
