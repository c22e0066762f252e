import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

import rulecraft as rc
from tests.importers.comparison import credit


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_calibrated_model_of_roots_is_exact_on_each_engine(engine, method):
    table, target = credit("binary")
    last = XGBClassifier(n_estimators=1, max_depth=3, n_jobs=1)
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), last)
    estimator = CalibratedClassifierCV(pipeline, method=method, cv=2).fit(table, target == "bad")
    assert rc.verify(rc.from_model(estimator), connection=engine.connection)
