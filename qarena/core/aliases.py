"""The one table of renamed public names. An old name works wherever its new one does."""

GAME_METHODS = {
    "glance": "known_value",
    "guess": "heuristic_value",
    "hunch": "move_heuristic",
    "lesson": "shaped_reward",
    "image": "apply_symmetry",
    "roll": "sample_outcome",
    "follow": "append_move",
}

SETTINGS = {
    "learner": "algorithm",
    "step": "learning_rate",
    "step_decay": "learning_rate_decay",
    "step_interval": "learning_rate_interval",
    "step_floor": "learning_rate_floor",
    "trace": "td_lambda",
    "squash": "tanh",
    "retries": "restarts",
    "retries_after": "restarts_after",
}
"""Stored recipes keep the old names, because those are part of version 1 of the run folder and of exports."""

TEXTBOOK_NAMES = {"lambda": "td_lambda", "alpha": "learning_rate", "lr": "learning_rate", "gamma": "discount"}
"""These are not accepted as settings. The error for one of them gives the right name."""


def setting_name(typed: str) -> str:
    return SETTINGS.get(typed, typed)
