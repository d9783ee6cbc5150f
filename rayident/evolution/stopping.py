"""Why a search ends. It stands alone so that reading a result does not load the kernels."""

from typing import Literal

StopReason = Literal["pressure", "time", "evaluations", "generations", "exact", "precision", "interrupt"]
