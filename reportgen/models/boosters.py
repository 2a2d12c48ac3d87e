"""XGBoost and LightGBM take a category only as a pandas one, and would read a bare number as its code."""

import sys
from typing import Any

import pandas as pd

# Before this, XGBoost did not store its categories, so their codes depended on the rows at hand.
XGBOOST_STORES_CATEGORIES = (3, 1)


def with_native_categories(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    library = type(model).__module__.partition(".")[0]
    if library == "lightgbm" and getattr(getattr(model, "booster_", None), "pandas_categorical", None):
        positions = model.booster_.params.get("categorical_column", ())
        names = [name for number, name in enumerate(frame) if number in positions or frame[name].dtype.kind == "O"]
    elif library == "xgboost" and "c" in (kinds := model.get_booster().feature_types or ()):
        if tuple(map(int, sys.modules[library].__version__.split(".")[:2])) < XGBOOST_STORES_CATEGORIES:
            raise ValueError("its categories need XGBoost 3.1 or later; upgrade, or supply its predictions")
        names = [name for name, kind in zip(frame, kinds, strict=True) if kind == "c"]
    else:
        return frame
    return frame.assign(**{str(name): _category(frame[name]) for name in names})


def _category(column: pd.Series) -> pd.Series:
    is_whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("category").cat.rename_categories(int) if is_whole else column.astype("category")
