"""Counts, and how far they can be trusted."""

from typing import NamedTuple

from scipy.special import betaincinv


class Rate(NamedTuple):
    """`hits` of `total` independent trials. The hits may be an expectation, and so not whole."""

    hits: float
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def upper(self, confidence: float = 0.95) -> float:
        """The one-sided Clopper-Pearson bound."""
        if self.hits >= self.total:
            return 1.0
        return float(betaincinv(self.hits + 1, self.total - self.hits, confidence))

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        one_sided = (1 + confidence) / 2
        return 1 - Rate(self.total - self.hits, self.total).upper(one_sided), self.upper(one_sided)

    def __str__(self) -> str:
        return f"{self.share:.1%} ({self.hits:g}/{self.total})"
