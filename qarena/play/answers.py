"""What an agent says of a position."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from qarena.games.rules import Rules
from qarena.render.answers import AnswerView, MoveView, answer_html
from qarena.render.boards import standalone


@dataclass(frozen=True)
class ActionValue:
    action: str
    q: float | None
    """None if the table never made the move, and the game allows no search."""
    visits: int | None
    """How often training played into this row; None for an n-tuple table."""
    reward: float | None
    after: str | None
    """The position after the move, before chance. In a game with hidden cards, it and the reward are None."""
    behind: float | None = None
    """How much worse it is than the best move."""
    probability: float = 0.0
    """How likely the agent is to play it."""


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
    known: bool = True
    """False if an exact table has learned nothing here. The values then come from search, or are None."""
    unit: str = ""
    """What `value` and each `q` count."""
    is_score: bool = True
    """Whether play can be expected to earn them. If not, only their differences mean something."""
    seen: str | None = None
    """In a game with hidden cards, the mover's view. The rest of the answer follows from that alone."""

    @property
    def lost(self) -> bool:
        """Whether even the best move leads to a dead end."""
        return bool(self._rules and self.value is not None and self.value <= self._rules.definition.dead_end_value)

    def played_out(self, query: Callable[[str], "Answer"]) -> Self:
        """This answer with what following the best moves of `query` shows, in a game where that settles anything."""
        return self

    def remark(self, labels: Sequence[str] | None = None) -> str:
        """What the values rest on, if there is something to say. `labels` stand for the moves of `variation`."""
        source = "" if self.value is None else ", so these values come from search"
        unknown = "" if self.known else f"The table has not learned this position{source}. "
        if not self.variation:
            return unknown.strip()
        reach = f"{'Proved at depth' if self.proved else 'Depth'} {self.depth}, {self.nodes:,} nodes"
        return f"{unknown}{reach}. Principal variation: {' '.join(labels or self.variation)}"

    def to_json(self) -> dict[str, Any]:
        verdict: dict[str, Any] = {"result": self.result} if self.terminal else {"value": self.value, "best": self.best}
        if self.depth is not None:
            verdict |= {name: getattr(self, name) for name in ("depth", "variation", "proved", "nodes")}
        verdict |= {"known": self.known, "unit": self.unit}
        if self.seen is not None:
            verdict["view"] = self.seen
        actions = [dict(vars(action)) for action in self.actions]
        return {"position": self.position, "terminal": self.terminal, **verdict, "actions": actions}

    def view(self, rules: Rules) -> AnswerView:
        """The plain data from which a page or a terminal draws this answer."""
        state, dead_end = rules.parse(self.position), rules.definition.dead_end_value
        cells, payoffs = rules.move_cells(state), rules.payoffs(state) if self.result == "draw" else []
        leaders = [seat for seat, payoff in enumerate(payoffs) if payoff == max(payoffs) > min(payoffs)]
        moves = []
        for move in sorted(self.actions, key=lambda move: (move.action != self.best, move.q is None, -(move.q or 0))):
            q = math.nan if move.q is None else move.q
            drawn = MoveView(move.action, q, move.visits, move.reward or 0, cells.get(move.action), q <= dead_end)
            moves.append(drawn._replace(probability=move.probability))
        look = rules.definition.drawing.look(self.grid)
        view = AnswerView(rules.facts.name, rules.facts.players == 1, self.grid, moves, self.result, look)
        valued = any(move.q is not None for move in self.actions)
        return view._replace(unit=self.unit, relative=not self.is_score, valued=valued, winners=leaders)

    def _repr_html_(self) -> str | None:
        return standalone(answer_html(self.view(self._rules), self.remark())) if self._rules else None
