"""Time-domain surveys: pairs of visits in a night, repeated every few nights."""
