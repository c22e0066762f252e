"""Questions about a model, answered from its conditions alone.

Each column is cut into cells (`axes`), which makes a model a sum of terms over boxes of cells
(`additive`). A question becomes inequalities on that sum (`goals`), and one branch and bound finds
the cells that may meet them (`search`). `predict` has the last word on each.
"""
