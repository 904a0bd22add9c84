"""One night: an orienteering problem with time windows."""
