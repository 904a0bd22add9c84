"""What knows nothing of astronomy: errors, times, arrays, windows, compilation and runs."""
