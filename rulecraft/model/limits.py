"""The sizes past which rulecraft refuses. docs/limits.md lists them."""

MAX_DEPTH = 200
MAX_LEAVES = 10_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 100_000
MAX_TREES = 20_000
MAX_CARD_RULES = 300
MAX_CARD_CLASSES = 64
MAX_MODEL_BYTES = 512 * 2**20
MAX_ROWS_IN_MEMORY = 60_000_000
# Squares of targets and weights, summed over any table, must stay finite.
MAX_MAGNITUDE = 1e100
