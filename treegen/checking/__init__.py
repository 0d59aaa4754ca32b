"""Runs emitted code in its real engine and compares it with the model."""
