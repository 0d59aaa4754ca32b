"""Rules that people write: a `.rules` file, or a CASE expression in SQL."""
