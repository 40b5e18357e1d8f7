"""Checks the states that loggia gives the real Gemini CLI after `loggia setup`."""

from rig import states
from rig.harnesses import GeminiCli


class GeminiCliStatesTest(states.StateTests):
    harness_type = GeminiCli
