"""The thesis: a survey's state in tables, and Q-learning, SARSA and policy iteration on them."""
