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
from rayident.errors import needing_extra
from rayident.model.using import predict
from rayident.settings import Command, Settings
from rayident.settings.parsing import read_settings

with needing_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, validate_data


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

    def _columns(self, X: Any) -> dict[str, Any]:
        names = unique_names(getattr(self, "feature_names_in_", numbered(self.n_features_in_)))[0]
        return dict(zip(names, (X[name] for name in X.columns) if hasattr(X, "columns") else X.T, strict=True))

    def _search(self, command: Command, X: Any, y: Any, task: str) -> None:
        columns, named = self._columns(X), self.get_params(deep=False)
        target = next(
            name for k in range(len(columns) + 1) if (name := "y" + "_" * k) not in map(str.casefold, columns)
        )
        state, rest = named.pop("random_state"), named.pop("settings") or {}
        if named["seed"] is None and state is not None:
            named["seed"] = state if isinstance(state, numbers.Integral) else check_random_state(state).randint(2**31)
        # The caller has prepared the data, so nothing in them is taken for a counter, a code or a held value.
        as_given = {"inputs": [*columns], "missing": "none", "target_samples": "all"}
        rest = rest.model_dump(exclude_unset=True) if isinstance(rest, Settings) else dict(rest)
        given = {name: value for name, value in named.items() if value is not None} | {"target": target, "task": task}
        self.result_ = api.start(
            command, columns | {target: y}, read_settings(as_given | rest | given), None, None, None
        )


class _FormulaSearch(_Search):
    def __init__(
        self,
        *,
        time_limit: float | str | None = None,
        evaluations: int | None = None,
        operators: Any = None,
        max_size: int | None = None,
        loss: str | None = None,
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
        self.operators, self.max_size, self.loss, self.select = operators, max_size, loss, select

    def _predicted(self, X: Any) -> Any:
        check_is_fitted(self)
        return predict(self.model_, self._columns(self._checked(X, reset=False)), (), {})


class SymbolicRegressor(RegressorMixin, _FormulaSearch):  # type: ignore[misc]
    """`model_` is the chosen model, and `model_.formula` its text."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        self._search("fit", X, column_or_1d(y, dtype=float), "regression")
        self.model_ = self.result_.pick()
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """NaN where the formula is undefined."""
        return self._predicted(X).answers()


class SymbolicClassifier(ClassifierMixin, _FormulaSearch):  # type: ignore[misc]
    """`model_` has a formula for each index into `classes_`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, ensure_min_samples=FEWEST_ROWS)
        check_classification_targets(y)
        self.classes_, indices, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise ValueError("There is only one class, so there is nothing to predict.")
        self._search("fit", X, indices, "classification")
        self.model_, self.class_prior_ = self.result_.pick(), counts / len(indices)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The shares of the classes in the training data, where a formula is undefined."""
        probabilities = self._predicted(X).probabilities()
        return np.where(np.isnan(probabilities), self.class_prior_, probabilities)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class InputSelector(SelectorMixin, _Search):  # type: ignore[misc]
    """A target of text, or of up to ten whole numbers, is taken for classes, unless `settings` has a `task`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, ensure_min_samples=FEWEST_ROWS)
        task = dict(self.settings or {}).get("task")
        is_discrete = type_of_target(y, raise_unknown=True) != "continuous"
        has_classes = is_discrete and (
            np.asarray(y).dtype.kind not in "fiu" or len(np.unique(y)) <= MOST_VALUES_OF_A_CODE
        )
        task = task or ("classification" if has_classes else "regression")
        y = np.unique(y, return_inverse=True)[1] if task == "classification" else column_or_1d(y, dtype=float)
        self._search("select", X, y, task)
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
