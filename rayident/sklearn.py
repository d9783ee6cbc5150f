"""Estimators for scikit-learn. They take the common settings by name, and any others as the mapping `settings`."""

import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayident import api
from rayident.data.files.layout import numbered, unique_names
from rayident.data.preparation.dataset import FEWEST_ROWS
from rayident.data.preparation.targets import MOST_VALUES_OF_A_CODE
from rayident.errors import needing_extra, suggestion
from rayident.fitting.classes.decision import class_of_interest
from rayident.model.using import predict
from rayident.settings import Command, Settings
from rayident.settings.parsing import read_settings

with needing_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data


def _unused_name(name: str, columns: Mapping[str, Any]) -> str:
    while name in map(str.casefold, columns):
        name += "_"
    return name


class _Search(BaseEstimator):  # type: ignore[misc]
    """`seed` and `random_state` mean the same. After `fit`, `result_` is what `rayident.fit` or `select` returns."""

    def __init__(
        self,
        *,
        time_limit: float | str | None = None,
        evaluations: int | None = None,
        max_inputs: int | None = None,
        workers: int | None = None,
        seed: int | None = None,
        random_state: Any = None,
        settings: Mapping[str, Any] | Settings | None = None,
    ) -> None:
        self.time_limit, self.evaluations, self.max_inputs, self.workers = time_limit, evaluations, max_inputs, workers
        self.seed, self.random_state, self.settings = seed, random_state, settings

    def _checked(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        """A frame with text stays a frame."""
        has_text = hasattr(X, "columns") and any(np.asarray(X[name]).dtype.kind not in "fiub" for name in X.columns)
        return validate_data(
            self, X, y, skip_check_array=has_text, dtype=np.float64, ensure_all_finite="allow-nan", **checks
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> dict[str, Any]:
        own = self.settings or {}
        return own.model_dump(exclude_unset=True) if isinstance(own, Settings) else dict(own)

    def _columns(self, X: Any) -> dict[str, Any]:
        names = unique_names(getattr(self, "feature_names_in_", numbered(self.n_features_in_)))[0]
        return dict(zip(names, (X[name] for name in X.columns) if hasattr(X, "columns") else X.T, strict=True))

    def _search(self, command: Command, X: Any, y: Any, task: str, sample_weight: Any, **more: Any) -> None:
        """`more` are settings that win over the estimator's."""
        columns, named = self._columns(X), self.get_params(deep=False)
        target = _unused_name("y", columns)
        state, rest = named.pop("random_state"), self._settings()
        del named["settings"]
        if named["seed"] is None and state is not None:
            named["seed"] = state if isinstance(state, numbers.Integral) else check_random_state(state).randint(2**31)
        # The caller has prepared the data, so nothing in them is taken for a counter, a code or a held value.
        as_given = {"inputs": [*columns], "missing": "none", "target_samples": "all"}
        given = {name: value for name, value in named.items() if value is not None} | {"target": target, "task": task}
        columns[target] = y
        if sample_weight is not None:
            given["weights"] = name = _unused_name("weight", columns)
            columns[name] = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        self.result_ = api.start(command, columns, read_settings(as_given | rest | given | more), None, None, None)


class _FormulaSearch(_Search):
    def __init__(
        self,
        *,
        time_limit: float | str | None = None,
        evaluations: int | None = None,
        operators: Any = None,
        max_size: int | None = None,
        loss: str | None = None,
        form: str | None = None,
        select: str | None = None,
        max_inputs: int | None = None,
        workers: int | None = None,
        seed: int | None = None,
        random_state: Any = None,
        settings: Mapping[str, Any] | Settings | None = None,
    ) -> None:
        super().__init__(
            time_limit=time_limit,
            evaluations=evaluations,
            max_inputs=max_inputs,
            workers=workers,
            seed=seed,
            random_state=random_state,
            settings=settings,
        )
        self.operators, self.max_size, self.loss, self.form, self.select = operators, max_size, loss, form, select

    def _predicted(self, X: Any) -> Any:
        check_is_fitted(self)
        return predict(self.model_, self._columns(self._checked(X, reset=False)), (), {})


class SymbolicRegressor(RegressorMixin, _FormulaSearch):  # type: ignore[misc]
    """`model_` is the chosen model, and `model_.formula` its text."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        self._search("fit", X, column_or_1d(y, dtype=float), "regression", sample_weight)
        self.model_ = self.result_.pick()
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """NaN where the formula is undefined."""
        return self._predicted(X).answers()


class SymbolicClassifier(ClassifierMixin, _FormulaSearch):  # type: ignore[misc]
    """`model_` has a formula for each index into `classes_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, ensure_min_samples=FEWEST_ROWS)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        counts = np.bincount(indices, _check_sample_weight(sample_weight, X, ensure_non_negative=True))
        if np.count_nonzero(counts) < 2:
            raise ValueError("There is only one class, so there is nothing to predict.")
        self._search("fit", X, indices, "classification", sample_weight, **self._decision(indices))
        self.model_, self.class_prior_ = self.result_.pick(), counts / counts.sum()
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The shares of the classes in the training data, where a formula is undefined."""
        probabilities = self._predicted(X).probabilities()
        return np.where(np.isnan(probabilities), self.class_prior_, probabilities)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class, unless `mistake_costs` or `false_alarms` have moved the decision."""
        answers = self._predicted(X).indices()
        return self.classes_[np.where(answers < 0, self.class_prior_.argmax(), answers)]

    def _decision(self, indices: NDArray[Any]) -> dict[str, Any]:
        """With the indices that the search sees in the place of the user's classes."""
        given = read_settings({name: self._settings().get(name) for name in ("mistake_costs", "false_alarms")})
        places = {str(own): str(at) for at, own in enumerate(self.classes_)}
        labels = [*given.mistake_costs, *filter(None, (given.false_alarms or ())[:1])]
        for label in {*labels} - {*places}:
            raise ValueError(f"There is no class {label!r}. {suggestion(str(label), places)}")
        if not given.false_alarms:
            return {"mistake_costs": {places[label]: cost for label, cost in given.mistake_costs.items()}}
        label, share = given.false_alarms
        return {"false_alarms": (places.get(label) or class_of_interest([*places], indices), share)}


class InputSelector(SelectorMixin, _Search):  # type: ignore[misc]
    """A target of text, or of up to ten whole numbers, is taken for classes, unless `settings` has a `task`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, ensure_min_samples=FEWEST_ROWS)
        task = dict(self.settings or {}).get("task")
        is_discrete = type_of_target(y, raise_unknown=True) != "continuous"
        has_classes = is_discrete and (
            np.asarray(y).dtype.kind not in "fiu" or len(np.unique(y)) <= MOST_VALUES_OF_A_CODE
        )
        task = task or ("classification" if has_classes else "regression")
        y = np.unique(y, return_inverse=True)[1] if task == "classification" else column_or_1d(y, dtype=float)
        self._search("select", X, y, task, sample_weight)
        assert self.result_.selection
        self.support_ = np.isin([*self._columns(X)], self.result_.selection.columns)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
