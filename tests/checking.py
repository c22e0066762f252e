from attrs import evolve

import rulecraft as rc


def rebuilt(model):
    """The model built again, which runs the checks that rulecraft's own trees are spared."""
    if isinstance(model, rc.Forest):
        return evolve(model, trees=map(evolve, model.trees))
    return evolve(model)
