"""The front door. It reads files, takes astropy's objects, and gives results their reports."""
