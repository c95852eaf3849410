"""A governor on a clock of its own."""

from hands import FAR, ZONE, seen

from emag_ros.planning.governor import Governor, GovernorSettings

RATE = 20
RESTING = (0.1, -1.2, 0.2)  # the left hand, far from the zone
BOTH_CLEAR = seen(RESTING, FAR)


class Governed:
    def __init__(self, transforms=None, **settings):
        self.governor = Governor(GovernorSettings().updated(ZONE | settings), transforms)
        self.now, self.limits = 0.0, []

    def give(self, forecast, seconds=2.0, **options):
        """Repeat a forecast, or for None let the time pass. Gives the last limit."""
        self.limits = []
        for _ in range(round(seconds * RATE)):
            self.now += 1 / RATE
            if forecast:
                self.governor.update(forecast, self.now, **options)
            self.limits.append(self.governor.limit(self.now))
        return self.limits[-1]

    @property
    def scales(self):
        """Those that came of the last `give`."""
        return {limit.scale for limit in self.limits}


def at_full_speed(**settings):
    governed = Governed(**settings)
    assert governed.give(BOTH_CLEAR).scale == 1
    return governed
