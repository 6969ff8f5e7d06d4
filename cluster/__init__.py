"""Starting or joining Ray and Redis; launching, scaling, stopping and resuming runs."""
