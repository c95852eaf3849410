"""From forecasts to a robot: zones, a speed scale, and the commands that robots take."""
