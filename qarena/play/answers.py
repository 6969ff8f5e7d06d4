"""What an agent says of a position."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qarena.games.rules import Rules
from qarena.render.answers import AnswerView, MoveView, answer_html
from qarena.render.boards import standalone


@dataclass(frozen=True)
class ActionValue:
    action: str
    q: float
    visits: int | None
    """How often training played into this row; None for an n-tuple table."""
    reward: float
    after: str
    """The position after the move, before chance."""


@dataclass(frozen=True)
class Answer:
    position: str
    terminal: bool
    grid: list[list[str]]
    actions: Sequence[ActionValue] = ()
    value: float | None = None
    best: str | None = None
    result: str | None = None
    _rules: Rules | None = field(default=None, repr=False, compare=False)
    depth: int | None = None
    """The depth that a timed search completed. It and the next three are None without such a search."""
    variation: Sequence[str] | None = None
    """The principal variation: the best move, and the play expected after it until chance chooses."""
    proved: bool | None = None
    """Whether `value` follows from the rules alone."""
    nodes: int | None = None
    basis: str | None = None
    dead: bool | None = None

    @property
    def lost(self) -> bool:
        """Whether even the best move leads to a dead end."""
        return bool(self._rules and self.value is not None and self.value <= self._rules.definition.dead_end_value)

    def remark(self, labels: Sequence[str] | None = None) -> str:
        """What the values rest on, if there is something to say. `labels` stand for the moves of `variation`."""
        if not self.variation:
            return ""
        reach = f"{'Proved at depth' if self.proved else 'Depth'} {self.depth}, {self.nodes:,} nodes"
        return f"{reach}. Principal variation: {' '.join(labels or self.variation)}"

    def to_json(self) -> dict[str, Any]:
        verdict: dict[str, Any] = {"result": self.result} if self.terminal else {"value": self.value, "best": self.best}
        if self.depth is not None:
            verdict |= {name: getattr(self, name) for name in ("depth", "variation", "proved", "nodes")}
        actions = [dict(vars(action)) for action in self.actions]
        return {"position": self.position, "terminal": self.terminal, **verdict, "actions": actions}

    def view(self, rules: Rules) -> AnswerView:
        """The plain data from which a page or a terminal draws this answer."""
        cells, dead_end = rules.move_cells(rules.parse(self.position)), rules.definition.dead_end_value
        moves = [
            MoveView(move.action, move.q, move.visits, move.reward, cells.get(move.action), move.q <= dead_end)
            for move in sorted(self.actions, key=lambda move: (move.action != self.best, -move.q))
        ]
        look = rules.definition.drawing.look(self.grid)
        return AnswerView(rules.facts.name, rules.facts.players == 1, self.grid, moves, self.result, look)

    def _repr_html_(self) -> str | None:
        return standalone(answer_html(self.view(self._rules))) if self._rules else None
