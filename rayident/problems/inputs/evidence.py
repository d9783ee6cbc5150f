"""Whether the data prove one subset better than another, beyond what chance gives the best of all candidates."""

import functools

import numpy as np

from rayident.problems.inputs.columns import Subset
from rayident.problems.inputs.cross_validation import CrossValidation, Fit, is_slow
from rayident.problems.inputs.slowness import rows_per_fact

_KEPT_FITS = 16
_MOST_EVIDENCE_OF_A_ROW = 4.0


class Evidence:
    def __init__(self, criterion: CrossValidation) -> None:
        self.criterion = criterion
        self.fit = functools.lru_cache(_KEPT_FITS)(criterion.fit)
        self.whitened = functools.lru_cache(_KEPT_FITS)(lambda subset: criterion.fit_whitened(subset, self.fit(subset)))

    def advantage(self, new: Subset, old: Subset) -> float:
        """The evidence for `new` against `old`, after each has paid for its inputs."""
        if len(new) < len(old):
            return -self.advantage(old, new)
        views = [self._compare(new, old, whitened=False)]
        if is_slow(self.fit(old)) or is_slow(self.fit(new)):
            views.append(self._compare(new, old, whitened=True))
        if len(new) == len(old):
            return sum(views)
        # Whitening is blind to an input that acts after a delay, and the plain view has few facts. Either will do.
        return max(views) - self.criterion.input_cost * (len(new) - len(old))

    def _compare(self, new: Subset, old: Subset, whitened: bool) -> float:
        fit = self.whitened if whitened else self.fit
        better, rival = fit(new), fit(old)
        evidence = self._between(better, rival)
        if evidence > 0 and old and set(old) < set(new):
            # A greedy trend can be lucky. The smaller subset gets all the luck that is not owed to the added inputs.
            start = self.criterion.inherited(better, new, old)
            again = self.criterion.fit_whitened(old, rival, start) if whitened else self.criterion.fit(old, start)
            return min(evidence, self._between(better, again))
        return evidence

    def _between(self, first: Fit, second: Fit) -> float:
        """A likelihood ratio, discounted where the residuals are slow, or large just where the two fits differ."""
        better, worse = sorted((first, second), key=lambda fit: fit.loss)
        change, noise = (
            np.square(first.residuals - second.residuals).sum(axis=0),
            np.square(better.residuals).sum(axis=0),
        )
        unevenness = max(float(change @ noise) / (float(change.sum() * noise.mean()) + 1e-30), 1)
        weight = self.criterion.weight(rows_per_fact(worse.residuals))
        evidence = (weight * (second.loss - first.loss) + second.cost - first.cost) / unevenness
        # However well a few rows are explained, it may be a coincidence, as between rare flags and rare classes.
        savings = np.square(worse.residuals, dtype=float).sum(axis=0) - noise
        most = _MOST_EVIDENCE_OF_A_ROW * float(savings.sum()) ** 2 / (float(savings @ savings) + 1e-60)
        return min(max(evidence, -most), most)
