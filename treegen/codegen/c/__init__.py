"""The C target, and `Model.compile`, which builds and loads it."""
