"""The split finder: each node's best split on each column, exactly."""
