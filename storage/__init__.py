"""What outlives the process: threads, started calls, long outputs."""
