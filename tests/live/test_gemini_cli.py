"""Checks what loggia serves while the real Gemini CLI runs."""

from rig.case import LiveTest
from rig.entries import agent, call, failure, result, system, user
from rig.harnesses import GeminiCli
from rig.script import call_directive


class GeminiCliTest(LiveTest):
    harness_type = GeminiCli

    def test_edit(self) -> None:
        self.start()
        edit = {"file_path": "cart.py", "old_string": "sum(", "new_string": "max("}
        self.check_edit(call_directive("replace", edit | {"instruction": "Use max"}))

    def test_conversation(self) -> None:
        self.start()
        self.say("~say Hello")
        self.expect("a reply", user("~say Hello"), agent("Hello"), replies=1)

        self.say("~run ls missing")
        self.expect(
            "a command that fails",
            user("~run ls missing"),
            call("run_shell_command: ls missing"),
            failure("…No such file or directory…"),
            agent("Done."),
            replies=2,
        )

        self.say("~run touch new.txt")
        self.wait_for_permission_prompt()
        # The file does not record the prompt, so the call looks like one that is running.
        self.expect(
            "a permission prompt",
            user("~run touch new.txt"),
            call("run_shell_command: touch new.txt"),
            replies=1,
            state="working",
        )
        self.terminal.press("Enter")
        self.expect("permission given", result("…"), agent("Done."), replies=1)

        self.say("~ask")
        self.terminal.wait_for("Postgres")
        self.expect(
            "a question",
            user("~ask"),
            call("ask_user: Which database?"),
            replies=1,
            state="waiting",
            reason="Which database?",
        )
        self.terminal.press("Enter")
        self.expect("an answer", result("…SQLite…"), agent("Done."), replies=1)

        self.say("~run sleep 1000")
        self.expect(
            "a running command",
            user("~run sleep 1000"),
            call("run_shell_command: sleep 1000"),
            replies=1,
            state="working",
        )
        self.terminal.press("Escape")
        self.expect("an interrupt", failure("…"), system("interrupt"), replies=0)

        # Gemini CLI takes the prompt back before it records why, so the notice comes first.
        self.say("~error 400")
        self.expect(
            "an API error",
            user("~error 400"),
            system("notice", "The request did not complete"),
            system("error", "…Mock failure…"),
            replies=0,
            state="stuck",
            reason="…Mock failure…",
        )

    def test_stop_hook(self) -> None:
        self.start()
        self.block_next_stop("Run the tests first")
        self.say("~say Finished")
        self.expect(
            "a stop hook",
            user("~say Finished"),
            agent("Finished"),
            system("notification", "Agent execution blocked: Run the tests first"),
            system("notification", "Run the tests first"),
            agent("Done."),
            replies=2,
        )

    def test_new_session_interrupt_and_rewind(self) -> None:
        self.start()
        self.expect("no prompt yet", replies=0, doing="", title="")

        # Gemini CLI takes back an interrupted first prompt with the same record as a rewind.
        self.interrupt_a_request("the first prompt")
        self.say("~say One")
        self.expect("a reply", user("~say One"), agent("One"), replies=1)
        # It takes back this one with a patch.
        self.interrupt_a_request("a later prompt")

        self.say("~say Two")
        self.expect("another reply", user("~say Two"), agent("Two"), replies=1)
        self.say("/rewind")
        self.terminal.wait_for("Stay at current position")
        self.terminal.press("Up", "Enter")
        self.terminal.wait_for("Confirm Rewind")
        self.terminal.press("Enter")
        self.expect("a rewind", system("notice", "Conversation rewound"), replies=0)

    def test_repeated_failures(self) -> None:
        self.start()
        script = "~run false " * 3
        failures = [call("run_shell_command: false"), failure("…Exit Code: 1…")] * 3
        self.say(script + "~say I give up")
        self.expect(
            "the turn is over",
            user(script + "~say I give up"),
            *failures,
            agent("I give up"),
            replies=4,
        )

        self.say(script + "~wait forever")
        self.expect(
            "the turn is open",
            user(script + "~wait forever"),
            *failures,
            replies=3,
            state="stuck",
            reason="…run_shell_command: false",
        )
        self.terminal.press("Escape")
        self.expect("an interrupt", system("interrupt"), replies=0)

    def test_subagent_asks_a_question(self) -> None:
        self.start()
        prompt = call_directive("invoke_agent", {"agent_name": "generalist", "prompt": "~ask"})
        self.say(prompt)
        self.expect(
            "a question",
            user(prompt),
            call("invoke_agent…"),
            replies=1,
            state="waiting",
            reason="Which database?",
        )

    def interrupt_a_request(self, name: str) -> None:
        self.say("~wait forever")
        self.expect(name, user("~wait forever"), replies=0, state="working")
        self.terminal.press("Escape")
        self.expect(f"an interrupt of {name}", system("interrupt"), replies=0)
