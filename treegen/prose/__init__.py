"""Rules in words, for people."""
