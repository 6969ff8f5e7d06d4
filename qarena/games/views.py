"""Games with hidden information. Such a game has `view`, and whatever plays it goes by the mover's view alone."""

from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline
from qarena.core.random import mix
from qarena.games.contract import Game, State, defines


def has_views(game: Game) -> bool:
    return defines(type(game), "view")


def can_resample(game: Game) -> bool:
    return has_views(game) and defines(type(game), "resample")


def seen_cells(game: Game, state: State, count: int) -> tuple[int, ...]:
    """The first `count` cells, in Python. Where something is hidden they are the mover's."""
    if not has_views(game):
        return tuple(game.cell(state, number) for number in range(count))
    mover = game.current_player(state)
    return tuple(game.view_cell(state, mover, number) for number in range(count))


@inline
def view_key(game: Game, state: State, player: int) -> int:
    """Names a view among those of all players, since two of them may know the same."""
    return mix(mix(game.player_view(state, player)) ^ player)  # type: ignore[attr-defined]  # `@game` adds it


def require_open_play(game: Game, user: str, mend: str) -> None:
    """Raises `InputError` if the game hides something. `user` names what would read whole states."""
    if has_views(game):
        name = game.facts().name
        raise InputError(f"{user} reads the whole state, and so would see what {name} hides from a player: {mend}")
