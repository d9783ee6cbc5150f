"""The kinds of model. A new one is a subclass of `Task`, and a line in `task_type`."""

from rayident.fitting.tasks.classes import SoftmaxTask, ThresholdsTask
from rayident.fitting.tasks.free_run import FreeRunTask
from rayident.fitting.tasks.regression import RegressionTask
from rayident.fitting.tasks.rules import RulesTask
from rayident.fitting.tasks.task import Task
from rayident.settings import Settings


def task_type(settings: Settings, has_classes: bool, has_feedback: bool) -> type[Task]:
    if has_classes:
        if settings.form == "rules":
            return RulesTask
        return SoftmaxTask if settings.classifier == "softmax" else ThresholdsTask
    return FreeRunTask if has_feedback and settings.horizon != 1 else RegressionTask
