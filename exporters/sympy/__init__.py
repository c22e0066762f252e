"""Models as sympy expressions. Their parts are in `sympy_parts`, which exported files import."""
