"""Follows the real OpenCode 1 through its database."""

from rig import opencode
from rig.harnesses import OpenCode1


class OpenCode1Test(opencode.OpenCodeTests):
    harness_type = OpenCode1
    shell = "bash"
    subagent_tool = "task"
    path_argument = "filePath"
    extra_replies = 0
