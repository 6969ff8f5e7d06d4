"""The regret learner: full passes where the game's tree can be listed, and sampling where only its views can."""

from collections.abc import Sequence

from qarena.core.errors import InputError
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.learning.algorithm import Algorithm, Learner
from qarena.learning.cfr.full_passes import FullPassLearner
from qarena.learning.cfr.recipe import CfrRecipe
from qarena.learning.cfr.sampling import SamplingLearner
from qarena.search.game_tree import NoTreeError, game_tree
from qarena.search.tree_size import MOST_HISTORIES, tree_fits, views_fit
from qarena.tables.exact import ExactTable
from qarena.tables.strategy_table import StrategyTable

_HOPELESS_VIEWS = 10**9


class Cfr(Algorithm):
    recipe_type = CfrRecipe
    round_episodes = 500
    plays_by_view = True

    def __init__(self, rules: Rules, recipe: CfrRecipe) -> None:
        self.rules, self.recipe = rules, recipe
        self.schema, self.divisible = recipe.columns, recipe.sampling

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        name = rules.facts.name
        if not rules.has_views:
            raise InputError(f"cfr is for games with hidden information, and {name} has no `view`: leave out algorithm")
        if not tree_fits(rules) and not views_fit(rules, _HOPELESS_VIEWS):
            raise InputError(f"{name} has too many views for cfr to list: use --set algorithm=network")
        return {"sampling": not tree_fits(rules)} | settings

    def load_code(self, source: str | None = None) -> None:
        if not self.recipe.sampling and not tree_fits(self.rules):
            raise InputError(
                f"full passes need a tree of at most {MOST_HISTORIES:,} histories, with deals that are drawn by "
                f"random.below and players who forget nothing. {self.rules.facts.name} has none: "
                "use --set sampling=true"
            )

    def memory_bytes(self) -> int:
        return ExactTable(self.schema).memory_bytes(self.recipe.max_rows if self.recipe.sampling else MOST_HISTORIES)

    def learner(self, seeds: Sequence[int], threads: int) -> Learner:
        if self.recipe.sampling:
            return SamplingLearner(self.rules, self.recipe, seeds)
        try:
            return FullPassLearner(game_tree(self.rules), ExactTable(self.schema))
        except NoTreeError as error:
            raise InputError(f"{error}. Full passes cannot learn that: use --set sampling=true") from None

    def value_table(self) -> StrategyTable:
        return StrategyTable(self.rules, ExactTable(self.schema))
