"""The excel target: one formula over a table's named columns, and the file that holds it."""
