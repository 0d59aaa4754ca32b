"""Batch prediction in NumPy.

`Model.predict` imports these modules, and the `numpy` target copies their source into the file
it writes. So all but plan.py may import only NumPy, the standard library and each other.
"""
