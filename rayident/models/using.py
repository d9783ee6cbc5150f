"""Predict for data as users give them."""

import logging
from collections.abc import Mapping
from typing import Any

from rayident.data.table import read_recordings
from rayident.models.model import Model
from rayident.models.prediction import Prediction, run_model
from rayident.models.reading import settings_for, table_for, wishes_for
from rayident.models.remarks import Remarks

log = logging.getLogger(__name__)


def predict(model: Model, data: Any, initial: Any, options: Mapping[str, Any]) -> Prediction:
    """In the order of the rows as they were given."""
    settings = settings_for(model, "predict", options)
    table = table_for(model, read_recordings(data, wishes_for(model, settings)), settings)
    prediction = run_model(model, table, settings.horizon, initial)
    if model.levels or log.isEnabledFor(logging.INFO):
        remarks = Remarks(model)
        remarks.note(table, prediction)
        remarks.tell()
    return prediction.as_read(table)
