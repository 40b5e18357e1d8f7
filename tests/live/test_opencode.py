"""Follows the real OpenCode 2 through its database."""

from rig import opencode
from rig.harnesses import OpenCode, OpenCodeInService


class OpenCodeTest(opencode.OpenCodeTests):
    harness_type = OpenCode
    shell = "shell"
    subagent_tool = "subagent"
    path_argument = "path"
    extra_replies = 1


class OpenCodeInServiceTest(OpenCodeTest):
    harness_type = OpenCodeInService

    def check_exit(self) -> None:
        # The service keeps the session, and nothing records that its terminal has gone.
        self.assertNotIn("process", self.reach("idle", "an exit"))
