"""Learning scorecards: a search for rules over binned columns, and the fitting of points."""
