"""Checks what loggia serves while the real Kimi Code runs, after `loggia setup`."""

from rig.entries import Entry, agent, call, result, system, thinking, user
from rig.harnesses import KimiCode
from rig.hooked import HookedTest


class KimiCodeTest(HookedTest):
    harness_type = KimiCode

    def test_conversation(self) -> None:
        self.start()
        self.say("~think Be polite")
        entries: tuple[Entry, ...] = user("~think Be polite"), thinking("Be polite"), agent("Done.")
        self.expect("a reply", *entries, replies=1)
        self.assertIn("process", self.summary())

        self.ask_permission("touch new.txt")
        self.terminal.press("Enter")
        entries = user("~run touch new.txt"), system("notice"), call("Bash: touch new.txt")
        self.expect("an approval", *entries, result("…"), agent("Done."), replies=2)

        self.say("~wait never")
        self.expect("a slow model", user("~wait never"), replies=0, state="working")
        self.terminal.press("Escape")
        self.expect("an interrupt", system("interrupt"), replies=0)

        self.say("~error 400")
        entries = user("~error 400"), system("error", "…Mock failure…")
        self.expect("an API error", *entries, replies=0, state="stuck", reason="…Mock failure…")
        self.quit()
        self.reach("ended", "an exit")
