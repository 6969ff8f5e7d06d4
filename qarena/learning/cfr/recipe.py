"""The settings of the regret learner, and the columns of its table."""

from qarena.learning.recipe import Count, Recipe
from qarena.store.rows import Column, Schema


class CfrRecipe(Recipe):
    layout_settings = frozenset({"sampling"})

    sampling: bool
    """Whether an episode follows one sampled deal, or passes over the whole tree. By default it passes if it can."""
    max_rows: Count = 10_000_000
    """With sampling, views beyond this many rows are not learned."""

    @property
    def columns(self) -> Schema:
        """Samples add up. With full passes each worker writes whole values, and the merge takes their mean."""
        sums = ("regret", "weight", "value", "reach")
        if self.sampling:
            return (*(Column(name, "<f8", "add") for name in sums), Column("visits", "<i8", "add"))
        return (*(Column(name, "<f8", "blend") for name in sums), Column("visits", "<i8", "max"))
