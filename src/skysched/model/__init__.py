"""What every problem shares: targets, constraints, links, visits, plans and their checking."""
