"""The options for loading a model."""

from typing import Annotated, TypedDict

from typer import Option

from treegen.cli.options import comma_list


class Loading(TypedDict, total=False):
    """Loading the model."""

    allow_pickle: Annotated[
        bool, Option("--allow-pickle", help="Open a pickle or joblib file, which runs its code.")
    ]
    target: Annotated[str, Option(metavar="COLUMN", help="The name of what it predicts.")]
    feature_names: Annotated[
        list[str], Option(metavar="A,B,...", help="Names for its columns, in order."), comma_list
    ]
    class_names: Annotated[
        list[str], Option(metavar="A,B,...", help="Labels for its classes, in order."), comma_list
    ]
    missing_value: Annotated[
        float, Option(metavar="X", help="The `missing` that XGBoost was fitted with.")
    ]
