"""Label vectors, alone or split into groups."""

from hypothesis import strategies as st

from rulecraft.support.options import check_number


def label_vectors(
    *, max_classes: int = 5, min_size: int = 1, max_size: int = 200
) -> st.SearchStrategy[list[int]]:
    """Lists of the labels 0, 1, ..., often with a rare class. They shrink toward `[0]`."""
    return runs(codes("max_classes", max_classes), min_size, max_size)


def partitions(
    *, max_groups: int = 4, max_classes: int = 5, min_size: int = 1, max_size: int = 200
) -> st.SearchStrategy[tuple[list[int], list[int]]]:
    """Pairs `(values, labels)` of equal length: each row's group, and its label."""
    rows = st.tuples(codes("max_groups", max_groups), codes("max_classes", max_classes))
    return runs(rows, min_size, max_size).map(
        lambda pairs: ([value for value, _ in pairs], [label for _, label in pairs])
    )


def codes(option: str, count: int) -> st.SearchStrategy[int]:
    check_number(option, count, 1, whole=True)
    return st.integers(0, count - 1)


def runs[T](rows: st.SearchStrategy[T], min_size: int, max_size: int) -> st.SearchStrategy[list[T]]:
    """Lists in which a row may repeat many times. Rows drawn one by one are seldom lopsided."""
    check_number("min_size", min_size, 0, whole=True)
    check_number("max_size", max_size, min_size, whole=True)
    repeats = st.integers(-60, 60).map(lambda times: max(times, 1))
    return st.lists(st.tuples(rows, repeats), min_size=min_size, max_size=max_size).map(
        lambda drawn: [row for row, times in drawn for _ in range(times)][:max_size]
    )
