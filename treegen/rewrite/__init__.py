"""Exact reasoning on conditions: shortening, comparing, and which rules can fire."""
