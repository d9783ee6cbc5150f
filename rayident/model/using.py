"""Predict for data as users give them."""

import logging
from collections.abc import Mapping
from typing import Any

from rayident.data.table.table import read_recordings
from rayident.model.prediction import Prediction, run_model
from rayident.model.reading import settings_for, table_for, wishes_for
from rayident.model.record import ModelRecord
from rayident.model.remarks import Remarks

log = logging.getLogger(__name__)


def predict(model: ModelRecord, data: Any, initial: Any, options: Mapping[str, Any]) -> Prediction:
    """In the order of the rows as they were given."""
    settings = settings_for(model, "predict", options)
    table = table_for(model, read_recordings(data, wishes_for(model, settings)), settings)
    prediction = run_model(model, table, settings.horizon, initial)
    if model.levels or log.isEnabledFor(logging.INFO):
        remarks = Remarks(model)
        remarks.note(table, prediction)
        remarks.tell()
    return prediction.as_read(table)
