"""Feeding an estimator that does its own preprocessing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


def is_pipeline(estimator: Any) -> bool:
    """Also a search, a calibration or an ensemble around one."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(hasattr(each, "steps") for each in (estimator, *nested))


@dataclass(frozen=True)
class OwnColumns:
    """It takes an encoder's place. A pipeline names its columns, so one that is left out is held constant instead."""

    constants: dict[str, Any]

    @classmethod
    def keeping(cls, features: pd.DataFrame, kept: tuple[int, ...]) -> "OwnColumns":
        left_out = features.drop(columns=features.columns[list(kept)])
        return cls({str(name): next(iter(column.mode()), np.nan) for name, column in left_out.items()})

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        frame = features.reset_index(drop=True)
        for name, value in self.constants.items():
            frame[name] = value
        return frame.infer_objects()
