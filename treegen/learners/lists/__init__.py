"""Learning an ordered list of rules directly, by local search."""
