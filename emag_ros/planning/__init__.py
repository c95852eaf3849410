"""A worked consumer of forecasts: when should a robot slow down?"""
