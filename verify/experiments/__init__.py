"""The experiments: each turns settings into measured numbers, and forecasts what that costs."""
