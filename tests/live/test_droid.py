"""Checks what loggia serves from a run of the real Droid, after `loggia setup`."""

from rig.entries import agent, call, failure, user
from rig.harnesses import Droid
from rig.hooked import HookedTest


class DroidTest(HookedTest):
    harness_type = Droid

    def test_a_run_with_no_terminal(self) -> None:
        self.run_harness("exec", "--auto", "high", "-m", "custom:mock", "~run ls missing")
        entries = user("~run ls missing"), call("Execute: ls missing"), failure("…No such file…")
        self.expect("a run", *entries, agent("Done."), replies=2, state="ended")
