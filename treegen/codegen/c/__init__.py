"""The C target: if/else for a small tree, and tables for anything larger."""
