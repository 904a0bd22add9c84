"""Reinforcement learning: environments, PPO, double DQN, training and saved agents."""
