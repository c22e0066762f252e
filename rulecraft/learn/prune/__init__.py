"""Making a grown tree smaller and steadier: pruning, cross-validation and shrinkage."""
