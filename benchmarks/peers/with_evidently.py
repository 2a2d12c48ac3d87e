"""evidently's classification report, once for each model. It has no intervals, costs or slices."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

frame = pd.read_parquet(sys.argv[1])
for name in ("m0", "m1", "m2"):
    definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas=name)])
    rows = Dataset.from_pandas(frame[["label", name]], data_definition=definition)
    Report([ClassificationPreset()]).run(rows).save_html(f"evidently-{name}.html")
