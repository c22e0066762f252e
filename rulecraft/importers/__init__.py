"""Models of scikit-learn, LightGBM and XGBoost, as trees and forests over raw columns."""

from rulecraft.importers.importing import from_model

__all__ = ["from_model"]
