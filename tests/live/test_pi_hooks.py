"""Checks the states that loggia gives the real pi after `loggia setup`."""

from rig import states
from rig.harnesses import Pi


class PiStatesTest(states.StateTests):
    harness_type = Pi
