"""Checks the states that loggia gives the real Copilot CLI after `loggia setup`."""

from rig import states
from rig.harnesses import CopilotCli


class CopilotCliStatesTest(states.StateTests):
    harness_type = CopilotCli
