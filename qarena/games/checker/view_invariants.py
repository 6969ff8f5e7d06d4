"""The invariants of a game with hidden cards: nothing that a player is given may differ within one of its views."""

from collections.abc import Hashable

from qarena.core.random import seeded
from qarena.games.checker.positions import CheckContext, InvariantError, Position, actions_of, is_integer, require
from qarena.games.contract import State, defines
from qarena.games.views import can_resample

_RESAMPLES = 50


def views(at: Position) -> None:
    """Two deals of a large game hardly ever share a view, so `resample` supplies a twin."""
    context, game = at.context, at.context.game
    mover = context.turns.mover(game, at.state, at.ply) if at.moves else None
    for player in {at.ply % context.facts.players, mover or 0}:
        _compare(context, at.state, player, mover, at.ply)
        if mover is not None and can_resample(game):
            twin = game.resample(at.state, player, seeded(at.ply))
            if game.view(twin, player) != game.view(at.state, player):
                raise InvariantError(f"resample gives {game.show(twin)}, which player {player} can tell from this one")
            if player == mover:
                same_turn = not game.over(twin) and context.turns.mover(game, twin, at.ply) == mover
                require(same_turn, f"resample gives {game.show(twin)}, in which player {player} is not to move")
                _compare(context, twin, player, mover, at.ply)


def recall(at: Position) -> None:
    """If equal views always follow the same view and move of that player, it remembers all its earlier ones too."""
    if not at.moves:
        return
    context, game = at.context, at.context.game
    mover = context.turns.mover(game, at.state, at.ply)
    past = at.own_moves.get(mover)
    before = past and (game.view(past[0], mover), past[1])
    expected, other = context.keys.setdefault(("recall", mover, game.view(at.state, mover)), (before, at.state))
    if before != expected:
        raise InvariantError(
            f"player {mover} forgets what it saw or did: it has the same view here as in {game.show(other)}, "
            "which it reached in another way. A view must hold all that has been seen, in order"
        )


def _compare(context: CheckContext, state: State, player: int, mover: int | None, ply: int) -> None:
    game, view = context.game, context.game.view(state, player)
    require(is_integer(view) and -(2**63) <= view < 2**63, f"view must be a signed 64-bit integer, not {view!r}")
    given = _given(context, state, player, player == mover)
    # A player who waits may know whose turn it is, and how long it has waited, without that being in its view.
    place = "views", player, int(view), () if player == mover else (mover, ply)
    hashes = tuple(map(hash, given.values()))
    expected, other = context.keys.setdefault(place, (hashes, state))
    for method, one, another in zip(given, hashes, expected, strict=True):  # type: ignore[call-overload]
        if one != another:
            raise InvariantError(
                f"player {player} has the same view of {game.show(state)} and {game.show(other)}, but {method} "
                "differs: put what it depends on into the view, or keep hidden things out of it"
            )
    if player != mover:
        return
    named, namesake = context.keys.setdefault(("show_view", player, given["show_view"]), (view, state))
    if named != view:
        raise InvariantError(f"player {player} can tell this from {game.show(namesake)}, but show_view is the same")
    if can_resample(game) and not context.resample_checked and game.key(state) != game.key(other):
        context.resample_checked = True
        moved = (
            game.key(game.resample(one, player, seeded(seed))) != game.key(one)
            for seed in range(_RESAMPLES)
            for one in (state, other)
        )
        require(any(moved), "resample gives back the true state, so a search would cheat: deal the unseen cards anew")


def _given(context: CheckContext, state: State, player: int, is_mover: bool) -> dict[str, Hashable]:
    """What a player gets to know, by the method that tells it."""
    game, text, grid = context.game, context.game.show_view(state, player), context.game.view_grid(state, player)
    require(isinstance(text, str) and "\n" not in text, f"show_view must give one line of text, not {text!r}")
    drawn = grid and all(isinstance(row, list) and all(isinstance(label, str) for label in row) for row in grid)
    require(drawn, f"view_grid must give a list of rows, each a list of text, not {grid!r}")
    given: dict[str, Hashable] = {"show_view": text, "view_grid": tuple(map(tuple, grid))}
    if not is_mover:
        return given
    actions = sorted(actions_of(context, state))
    given |= {"legal": tuple(actions), "name_action": tuple(game.name_action(state, action) for action in actions)}
    if defines(type(game), "view_cell"):
        given["view_cell"] = tuple(game.view_cell(state, player, cell) for cell in range(len(context.facts.cells)))
    if defines(type(game), "move_heuristic"):
        given["move_heuristic"] = tuple(str(game.move_heuristic(state, action)) for action in actions)
    return given
