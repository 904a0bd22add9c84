"""What is made of many plans, or of a plan and a log."""
