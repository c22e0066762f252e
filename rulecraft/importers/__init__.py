"""Models of scikit-learn, LightGBM and XGBoost, as trees and forests over raw columns."""
