"""What a bound should have been: its repair, or the true rate."""
