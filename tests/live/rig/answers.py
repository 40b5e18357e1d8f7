"""The tests of answers, which Claude Code and Codex in its daemon must both pass."""

from . import browser
from .hooked import HookedTest
from .script import ANSWERS, QUESTION, Json

REASON = "Use the staging folder"


class AnswerTests(HookedTest):
    service_flags = ("--allow-answers",)

    def setUp(self) -> None:
        super().setUp()
        self._token = self.service.run("token", "create", "--role", "answer").strip()

    def test_allow_and_deny(self) -> None:
        self.start()
        self.answer(self.ask_permission("touch allowed.txt"), "allow")
        self.assertTrue(self.exists("allowed.txt"))

        # An answer adds no rule, so the same command must be asked about again.
        (self.scratch.project / "allowed.txt").unlink()
        self.answer(self.ask_permission("touch allowed.txt"), "deny", message=REASON)
        self.wait_until(lambda: self.model.has_read(REASON), "The model never got the reason.")
        self.assertFalse(self.exists("allowed.txt"))
        self.assertNotIn(self.harness.permission_text, self.terminal.screen())

    def test_terminal_answers_first(self) -> None:
        self.start()
        refused = self.ask_permission("touch refused.txt")
        self.answer_at_terminal(refused, "Escape", "idle")
        self.assertFalse(self.exists("refused.txt"))

        approved = self.ask_permission("touch approved.txt; sleep 1000")
        # An answer to an earlier request must not be taken for one to this request.
        self.assertEqual(self.post(refused, "allow"), 409)
        self.answer_at_terminal(approved, "Enter", "working")
        self.wait_for_file("approved.txt")

    def test_dashboard(self) -> None:
        browser.require()
        self.start()
        self.ask_permission("touch new.txt")
        link = self.service.run("open", "--no-browser", self.transcript.id).split()[-1]
        browser.allow(self.scratch, link, "touch new.txt")
        self.wait_for_file("new.txt")
        self.reach("idle", "the browser's exit")

    def check_question(self) -> None:
        request = self.ask("~ask", ANSWERS[-1], "a question")
        self.assertEqual(request["kind"], "question")
        [question] = request["questions"]
        self.assertEqual((question["question"], question["options"]), (QUESTION, ANSWERS))
        # The terminal would choose the first option.
        self.answer(request, "allow", answers={QUESTION: ANSWERS[1]})
        self.assertIn(ANSWERS[1], self.last_result())
        self.assertNotIn(ANSWERS[0], self.last_result())

    def answer(self, request: Json, decision: str, **fields: object) -> None:
        """Answers over HTTP, and waits for the turn to end."""
        self.assertTrue(request["answerable"], request)
        self.assertEqual(self.post(request, decision, **fields), 200)
        self.assertNotIn("request", self.reach("idle", f"the answer '{decision}'"))

    def answer_at_terminal(self, request: Json, key: str, state: str) -> None:
        self.assertTrue(request["answerable"], request)
        self.terminal.press(key, pause=0)
        self.reach(state, f"{key} at the terminal")
        self.assertEqual(self.post(request, "allow"), 409)

    def post(self, request: Json, decision: str, **fields: object) -> int:
        body = {"request": request["id"], "decision": decision, **fields}
        return self.service.post(f"transcripts/{self.transcript.id}/answer", body, self._token)

    def last_result(self) -> str:
        lines = self.service.get(f"transcripts/{self.transcript.id}/lines")["lines"]
        return str([line for line in lines if line["type"] == "tool_result"][-1]["content"])
