"""Batch prediction in NumPy.

flatten.py turns a model into plain tuples, and plan.py chooses the kernel that finds their leaves:

    all_splits.py   one small tree, or a few
    oblivious.py    trees that each make only a few different tests, as CatBoost's do
    quickscorer.py  many trees of up to 64 leaves
    bit_sliced.py   many trees of up to a few hundred leaves, on many rows
    traversal.py    any other trees
    first_match.py  an ordered list

scorer.py adds the leaves up, and predictor.py applies the output stage.

The `numpy` target copies the source of the scorer and of a tree kernel into the module that it
writes. So those files, and the ones that they import, may use only NumPy and the standard library.
"""
