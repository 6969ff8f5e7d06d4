from collections import defaultdict

from qarena.envs import GymnasiumEnv, PettingZooEnv

KUHN = "tests.games.card_games:Kuhn"


def test_each_agent_observes_its_own_card_and_no_other():
    env, seen = PettingZooEnv(KUHN, render_mode="ansi"), defaultdict(set)
    for seed in range(60):
        env.reset(seed=seed)
        for seat, agent in enumerate(env.agents):
            assert env.observation_space(agent).contains(env.observe(agent))
            told = env.observe(agent), env.infos[agent], env.render() if seat == 0 else None
            seen[seat, env._episode.state.value[seat]].add(repr(told))
    assert len(seen) == len(set().union(*seen.values())) == 6


def test_a_lone_learner_is_told_its_view_in_place_of_the_position():
    observation, info = GymnasiumEnv(KUHN, seat=1).reset(seed=0)
    assert "position" not in info
    assert info["view"] == "JQK"[observation[2]] + ("", "p", "b")[observation[3]]
