"""The packed form of a row in a column's sorted list: its value's rank, its number and its class.

Equal values have equal ranks, and missing values come last. The search then reads one integer for
each row, in order, and never the values themselves. The widths allow for model/limits.py.
"""

ROW_SHIFT = 10
RANK_SHIFT = 36
CLASS_MASK = (1 << ROW_SHIFT) - 1
ROW_MASK = (1 << (RANK_SHIFT - ROW_SHIFT)) - 1
MISSING_RANK = (1 << (63 - RANK_SHIFT)) - 1
