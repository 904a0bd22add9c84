"""What learners share: saved agents, the training loop, tables and networks."""
