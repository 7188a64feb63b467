"""The first set: sixteen faults and six healthy runs."""
