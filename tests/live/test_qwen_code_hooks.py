"""Checks the states that loggia gives the real Qwen Code after `loggia setup`."""

from rig import states
from rig.harnesses import QwenCode


class QwenCodeStatesTest(states.StateTests):
    harness_type = QwenCode
