"""Fitted models to the IR. Each library's quirks end here.

1. objects.py and files.py recognise a model, and call its library's reader.
2. steps.py turns each pipeline step into stages on *views* of the raw columns (views.py).
3. The reader returns a `SourceModel`: trees that test those views, and an output stage.
4. builder.py folds every view into the splits that test it (folding.py, cuts.py).

columns.py holds what is known of the raw columns throughout. source_answers.py and source_input.py
serve only `verify`, by running the source itself.
"""
