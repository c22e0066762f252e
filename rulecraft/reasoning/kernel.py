"""The compiled branch and bound. It keeps its state in arrays, so that it can stop and go on.

A node of the search is a box: the cells that each axis still allows. Its *point* is the cheapest
cell of each axis. A leaf is *live* if some point of the box lies in it within the limits on cost.
The best live leaf of each term bounds each form from above, and a box whose bounds miss the goal is
dropped. Any other is split on the condition that leads the point most toward the goal.
"""

from functools import partial
from math import exp, inf
from typing import Any, NamedTuple

from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.compiling import kernel, step

EXHAUSTED, CANDIDATE, PAUSED = range(3)
# What to stop at: a point that may meet the goal; a box that may, with one live leaf in each term;
# or any box that meets the goal throughout or misses it throughout.
POINTS, BOXES, PARTS = range(3)
# In place of a depth, for a cell that is allowed or a leaf that is live.
NEVER = 2**62
# In place of a condition: every cell but the one that costs nothing.
_ANY_CHANGE = -1
# Leaves visited between two returns to Python, which minds the clock and Ctrl-C.
_SLICE = 1_000_000


class Layout(NamedTuple):
    """Terms, leaves, conditions and runs of cells. Item i spans `first[i]` to `first[i + 1]`."""

    first_cell: Ints  # by axis
    first_leaf: Ints  # by term
    first_test: Ints  # by leaf
    tests: Ints  # the conditions of each leaf in turn
    axis: Ints  # by condition
    first_run: Ints  # by condition
    runs: Ints  # [run, its first and its last cell]


class Inequalities(NamedTuple):
    """Each form, a sum of `weights`, must reach `least`. Past `enough`, rounding cannot undo that.

    For each of the `curves`, the sum of c * exp(sign(c) * form) over its coefficients c must be
    zero or more. That sum rises with every form, so upper bounds carry over to it.
    """

    weights: Floats  # [leaf, form]
    least: Floats
    enough: Floats
    curves: Floats  # [curve, form]


class State(NamedTuple):
    depth: Ints  # one number
    path: Ints  # [depth, the axis, the condition and which side of it is being searched]
    costs: Floats  # by cell; on an axis they never fall away from the cell that costs nothing
    banned_at: Ints  # by cell, a depth
    following: Ints  # by cell, the first allowed one from here up
    preceding: Ints  # by cell, the first allowed one from here down
    point: Ints  # by axis
    leaves: Ints  # each term's live leaves, then the others from the latest to die
    live_end: Ints  # by term
    died_at: Ints  # by leaf, a depth
    changes: Ints  # by leaf, how many more axes must change to reach it
    at_point: Ints  # by term, a leaf
    sums: Floats  # [one of the rows named below, form]
    gains: Floats  # [axis, form]
    term_gains: Floats  # by axis; zero between terms


HERE, _UPPER, _LOWER, _PULL = range(N_SUMS := 4)


@partial(kernel, may_run_long=True)
def advance(
    layout: Layout,
    goal: Inequalities,
    state: State,
    most_changes: int,
    cost_limit: float,
    wanted: int,
    after_candidate: bool,
) -> int:
    """Search on to the next candidate of the `wanted` kind."""
    for axis in range(len(state.point)):
        _refresh(layout, state, axis)
    work = 0
    while work < _SLICE:
        spare, allowance = most_changes, cost_limit
        for cell in state.point:
            spare -= state.costs[cell] > 0
            allowance -= state.costs[cell]
        axis = test = -1
        if spare >= 0 and allowance > 0:
            n_live = _bound(layout, goal, state, spare, allowance)
            work += n_live + len(state.point)
            rationed = 0 < spare < len(state.point)
            if rationed and _meets(goal, state.sums[_UPPER], state.sums[_PULL]):
                _tighten(layout, goal, state, spare)
            hopeful = _meets(goal, state.sums[_UPPER], state.sums[_PULL])
            found = hopeful and _meets(goal, state.sums[HERE], state.sums[_PULL])
            settled = not hopeful or n_live == len(state.live_end)
            if wanted == BOXES:
                found = settled and hopeful
            elif wanted == PARTS:
                found = settled = settled or _is_enough(goal, state)
            if found and not after_candidate:
                return CANDIDATE
            if not settled:
                axis, test = _choose(layout, goal, state, found or wanted != POINTS, rationed)
        after_candidate = False
        if not _move(layout, state, axis, test):
            return EXHAUSTED
    return PAUSED


@step
def _move(layout: Layout, state: State, axis: int, test: int) -> bool:
    """Go down into a condition or, without an axis, on to the next box that is still to search."""
    depth, path = state.depth[0], state.path
    if axis >= 0:
        depth += 1
        path[depth, 0], path[depth, 1], path[depth, 2] = axis, test, 1
    else:
        while depth and not path[depth, 2]:
            _restrict(layout, state, depth, False)
            depth -= 1
        if not depth:
            return False
        path[depth, 2] = 0
    state.depth[0] = depth
    _restrict(layout, state, depth, True)
    return True


@step
def _restrict(layout: Layout, state: State, depth: int, anew: bool) -> None:
    """Lift the bans of one step of the path and, if `anew`, set those of its present side."""
    axis, test, inside = state.path[depth, 0], state.path[depth, 1], state.path[depth, 2]
    run = layout.first_run[max(test, 0)]
    for cell in range(layout.first_cell[axis], layout.first_cell[axis + 1]):
        if test == _ANY_CHANGE:
            meets = state.costs[cell] > 0
        else:
            run += cell > layout.runs[run, 1] and run + 1 < layout.first_run[test + 1]
            meets = layout.runs[run, 0] <= cell <= layout.runs[run, 1]
        if state.banned_at[cell] >= depth:
            state.banned_at[cell] = depth if anew and meets != inside else NEVER
    _refresh(layout, state, axis)


@step
def _refresh(layout: Layout, state: State, axis: int) -> None:
    start, stop = layout.first_cell[axis], layout.first_cell[axis + 1]
    last = cheapest = -1
    for cell in range(start, stop):
        if state.banned_at[cell] == NEVER:
            last = cell
            if cheapest < 0 or state.costs[cell] < state.costs[cheapest]:
                cheapest = cell
        state.preceding[cell] = last
    state.point[axis], last = cheapest, stop
    for cell in range(stop - 1, start - 1, -1):
        last = cell if state.banned_at[cell] == NEVER else last
        state.following[cell] = last


@step
def _cost_to_meet(layout: Layout, state: State, test: int) -> Any:
    """What it adds to the point's cost to meet a condition: -1 if it does, inf if it cannot."""
    at, cheapest = state.point[layout.axis[test]], inf
    for run in range(layout.first_run[test], layout.first_run[test + 1]):
        first, last = layout.runs[run, 0], layout.runs[run, 1]
        if first <= at <= last:
            return -1.0
        if state.following[first] <= last:
            ends = state.costs[state.following[first]], state.costs[state.preceding[last]]
            cheapest = min(cheapest, min(ends))
    return cheapest - state.costs[at]


@step
def _bound(layout: Layout, goal: Inequalities, state: State, spare: int, allowance: float) -> int:
    """Drop the leaves that are out of reach, sum the forms and their bounds, and count the rest."""
    depth, leaves, sums, n_live = state.depth[0], state.leaves, state.sums, 0
    for form in range(len(goal.least)):
        sums[HERE, form] = sums[_UPPER, form] = sums[_LOWER, form] = 0.0
    for term in range(len(state.live_end)):
        start, end = layout.first_leaf[term], state.live_end[term]
        while end < layout.first_leaf[term + 1] and state.died_at[leaves[end]] >= depth:
            end += 1
        i = start
        while i < end:
            leaf, changes, added, has_point = leaves[i], 0, 0.0, True
            for j in range(layout.first_test[leaf], layout.first_test[leaf + 1]):
                cost = _cost_to_meet(layout, state, layout.tests[j])
                if cost >= 0:
                    changes += state.costs[state.point[layout.axis[layout.tests[j]]]] == 0
                    added, has_point = added + cost, False
            if has_point:
                state.at_point[term] = leaf
            if changes <= spare and added < allowance:
                state.changes[leaf] = changes
                i += 1
            else:
                end -= 1
                leaves[i], leaves[end], state.died_at[leaf] = leaves[end], leaf, depth
        state.live_end[term] = end
        n_live += end - start
        for form in range(len(goal.least)):
            here = upper = lower = goal.weights[state.at_point[term], form]
            for i in range(start, end):
                weight = goal.weights[leaves[i], form]
                upper, lower = max(upper, weight), min(lower, weight)
            sums[HERE, form] += here
            sums[_UPPER, form] += upper
            sums[_LOWER, form] += lower
    return n_live


@step
def _tighten(layout: Layout, goal: Inequalities, state: State, spare: int) -> None:
    """Lower the upper bounds, given that only `spare` more axes may change.

    A leaf's gain over its term's best with no further change is shared among the axes that it
    changes. An axis is worth at most its largest share in each term, and only the best few count.
    """
    gains, scratch = state.gains, state.term_gains
    for form in range(len(goal.least)):
        bound = 0.0
        for axis in range(len(scratch)):
            gains[axis, form] = 0.0
        for term in range(len(state.live_end)):
            live, unchanged = state.leaves[layout.first_leaf[term] : state.live_end[term]], -inf
            for leaf in live:
                if not state.changes[leaf]:
                    unchanged = max(unchanged, goal.weights[leaf, form])
            bound += unchanged
            for clearing in range(2):
                for leaf in live:
                    if goal.weights[leaf, form] <= unchanged:
                        continue
                    share = (goal.weights[leaf, form] - unchanged) / state.changes[leaf]
                    for test in layout.tests[layout.first_test[leaf] : layout.first_test[leaf + 1]]:
                        axis = layout.axis[test]
                        if clearing:
                            gains[axis, form] += scratch[axis]
                            scratch[axis] = 0.0
                        elif state.costs[state.point[axis]] == 0 and share > scratch[axis]:
                            scratch[axis] += (share - scratch[axis]) * (
                                _cost_to_meet(layout, state, test) >= 0
                            )
        for _ in range(spare):
            best = -1
            for axis in range(len(scratch)):
                if not scratch[axis] and (best < 0 or gains[axis, form] > gains[best, form]):
                    best = axis
            bound, scratch[best] = bound + gains[best, form], 1.0
        for axis in range(len(scratch)):
            scratch[axis] = 0.0
        state.sums[_UPPER, form] = min(state.sums[_UPPER, form], bound)


@step
def _meets(goal: Inequalities, forms: Floats, pull: Floats) -> bool:
    """Whether these values of the forms meet the goal. `pull` is how much each form is wanted."""
    meets = True
    for form in range(len(forms)):
        pull[form] = forms[form] < goal.least[form]
        meets &= not pull[form]
    for curve in goal.curves:
        top, total = -inf, 0.0
        for form in range(len(forms)):
            if curve[form]:
                top = max(top, forms[form] if curve[form] > 0 else -forms[form])
        for form in range(len(forms)):
            if curve[form]:
                total += curve[form] * exp((forms[form] if curve[form] > 0 else -forms[form]) - top)
        if total < 0:
            meets = False
            for form in range(len(forms)):
                pull[form] += abs(curve[form])
    return meets


@step
def _is_enough(goal: Inequalities, state: State) -> bool:
    enough = True
    for form in range(len(goal.enough)):
        enough &= state.sums[_LOWER, form] > goal.enough[form]
    return enough


@step
def _choose(
    layout: Layout, goal: Inequalities, state: State, either_way: bool, rationed: bool
) -> tuple[int, int]:
    """An axis and a condition that the point misses, of the leaf that would change most."""
    pull, best, best_leaf = state.sums[_PULL], -inf, 0
    for term in range(len(state.live_end)):
        here = state.at_point[term]
        for leaf in state.leaves[layout.first_leaf[term] : state.live_end[term]]:
            gain = 0.0
            for form in range(len(pull)):
                rise = goal.weights[leaf, form] - goal.weights[here, form]
                gain += abs(rise) if either_way else rise * pull[form]
            if leaf != here and not gain <= best:
                best, best_leaf = gain, leaf
    chosen = 0
    for test in layout.tests[layout.first_test[best_leaf] : layout.first_test[best_leaf + 1]]:
        if _cost_to_meet(layout, state, test) >= 0:
            chosen = test
            break
    axis = layout.axis[chosen]
    if rationed and state.costs[state.point[axis]] == 0:
        return axis, _ANY_CHANGE
    return axis, chosen
