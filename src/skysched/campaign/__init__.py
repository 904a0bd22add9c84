"""Many nights of a target list: requests are allotted to nights, and each night is ordered."""
