"""What a report needs to keep of its audit in order to hand anything over."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.measure.study import Study
from reportgen.models.saved.loading import Saved
from reportgen.spec.load import LoadedSpec


@dataclass(frozen=True)
class Sources:
    """All that an audit was made from. `home` is the spec's folder, and `frames` and `models` came from Python."""

    loaded: LoadedSpec
    study: Study
    home: Path
    frames: Mapping[str, pd.DataFrame]
    models: Mapping[str, Any]
    # Every model that was fitted elsewhere, ready to score.
    saved: Mapping[str, Saved]
