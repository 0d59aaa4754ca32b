"""Growing and pruning a tree. fit.py is the entry; grower.py says how a tree is grown."""
