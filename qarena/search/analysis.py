"""What a search has found."""

from dataclasses import dataclass, field


@dataclass
class Analysis:
    """It starts as the table's own view of a position, and a search improves it in place."""

    actions: list[int]
    """The legal actions."""
    scores: list[float]
    """What each is worth to the mover."""
    depth: int = 1
    variation: list[int] = field(default_factory=list)
    """The principal variation of a timed search: the best action, and the best play after it until chance chooses."""
    proved: bool = False
    """Whether the best score follows from the rules alone, so that no estimate of the table's can change it."""
    nodes: int = 0
    learned: bool = True
    """False if the table had nothing to say, so that the scores are those of a search without it."""
    probabilities: list[float] | None = None
    """How often a mixed strategy plays each action."""

    def best(self) -> int:
        """The place of the best action, or of a mixed strategy's likeliest."""
        if self.probabilities:
            return self.probabilities.index(max(self.probabilities))
        return self.actions.index(self.variation[0]) if self.variation else self.scores.index(max(self.scores))
