"""Every setting, declared once. The options of the command line and the keys of a settings file come from here."""

from typing import Literal, Self

from pydantic import model_validator

from rayident.settings.data import DataSettings, LagSettings
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import FormulaSettings
from rayident.settings.reading import Reading
from rayident.settings.running import BudgetSettings, MachineSettings
from rayident.settings.selection import SelectionSettings

Command = Literal["fit", "select"]


# pydantic lists the fields of the last base first.
class Settings(
    MachineSettings,
    EvolutionSettings,
    FormulaSettings,
    SelectionSettings,
    BudgetSettings,
    LagSettings,
    DataSettings,
    Reading,
):
    """All groups together. Each part of the search is handed only its own group, by `part`."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.select == "off" and (self.require or self.max_inputs):
            raise ValueError("--require and --max-inputs steer the selection of inputs, but --select is off")
        if self.all_relevant and (self.max_inputs or self.criterion == "paper"):
            raise ValueError("--all-relevant cannot be limited by --max-inputs, and needs --criterion cv")
        if self.form == "rules" and (self.folds == 0 or not self.validation):
            raise ValueError("rules are chosen by folds, so neither folds nor validation can be 0")
        if self.address and self.engine == "threads":
            raise ValueError("an address needs the ray engine, but the engine is threads")
        if self.success_ratio < 1 and not (self.has_budget or self.generations):
            raise ValueError(
                "with a success_ratio below 1, pressure may never end the run; give a time limit, evaluations or "
                "generations"
            )
        return self
