"""A value network with one hidden layer, which learns by TD(lambda) from a replay buffer."""
