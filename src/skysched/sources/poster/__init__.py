"""The poster: a night with one number for the state, and Q-learning and DDPG on it."""
