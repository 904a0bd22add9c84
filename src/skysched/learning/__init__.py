"""What learners share: saved agents, games, tables and networks."""
