"""95% intervals of a rate and of a mean."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
# Student's t for 1 to 4 degrees of freedom, where the series below is too rough.
_SMALL_T = (12.706205, 4.302653, 3.182446, 2.776445)


def rate_interval(hits: float, rows: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sensible for few rows and for rates of 0 or 1."""
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    reach = _Z * sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return (centre - reach if hits else 0.0), (centre + reach if hits < rows else 1.0)


def mean_interval(mean: float, variance: float, rows: int) -> tuple[float, float]:
    """Student's 95% interval, from the population variance of two rows or more."""
    reach = _student(rows - 1) * sqrt(variance / (rows - 1))
    return mean - reach, mean + reach


def _student(freedom: int) -> float:
    """Fisher's expansion of the t quantile, good to four digits."""
    if freedom <= len(_SMALL_T):
        return _SMALL_T[freedom - 1]
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
