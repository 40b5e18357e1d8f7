"""Checks what loggia serves while the real Copilot CLI runs."""

from rig.case import LiveTest
from rig.entries import agent, call, failure, result, sidechain, system, user
from rig.harnesses import CopilotCli
from rig.script import call_directive


class CopilotCliTest(LiveTest):
    harness_type = CopilotCli

    def test_edit(self) -> None:
        self.start()
        path = str(self.scratch.project / "cart.py")
        edit = {"path": path, "old_str": "sum(", "new_str": "max("}
        self.check_edit(call_directive("edit", edit))

    def test_conversation(self) -> None:
        self.start()
        self.say("~say Hello")
        self.expect("a reply", user("~say Hello"), agent("Hello"), replies=1)

        self.say("~run ls missing")
        self.expect(
            "a command that fails",
            user("~run ls missing"),
            call("bash: ls missing"),
            failure("…No such file or directory…"),
            agent("Done."),
            replies=2,
        )

        self.say("~run touch new.txt")
        self.wait_for_permission_prompt()
        self.expect(
            "a permission prompt",
            user("~run touch new.txt"),
            call("bash: touch new.txt"),
            system("notice", "Asks permission for touch new.txt"),
            replies=1,
            state="waiting",
            reason="…touch new.txt…",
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
        self.wait_for_permission_prompt()
        self.terminal.press("Enter")
        self.expect(
            "a running command",
            user("~run sleep 1000"),
            call("bash: sleep 1000"),
            system("notice", "Asks permission for sleep 1000"),
            replies=1,
            state="working",
        )
        self.terminal.press("Escape", "Escape")
        # Copilot records no result for a command that was interrupted.
        self.expect("an interrupt", system("interrupt"), replies=0)

        self.say("~error 400")
        self.expect(
            "an API error",
            user("~error 400"),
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
            system("notification", "…Run the tests first…"),
            agent("Done."),
            replies=2,
        )

    def test_mode_change_and_resume(self) -> None:
        self.start()
        self.say("~say One")
        self.expect("a reply", user("~say One"), agent("One"), replies=1)
        self.terminal.press("BTab")
        self.say("~say Two")
        self.expect("plan mode", user("~say Two"), agent("Two"), replies=1)
        self.quit()
        self.expect("a shutdown", replies=0, state="ended")

        self.start(f"--resume={self.transcript.id}")
        self.say("~say Three")
        self.expect("a resume", user("~say Three"), agent("Three"), replies=1)
        # Each shutdown repeats the totals of the whole session, which must not be added again.
        self.quit()
        self.expect("another shutdown", replies=0, state="ended")

    def test_parallel_subagents(self) -> None:
        self.start()
        names = "cart", "stock", "prices"
        prompt = start_subagents({name: f"~wait {name}" for name in names})
        self.say(prompt)
        self.expect(
            "three subagents",
            user(prompt),
            *(call(f"task: Check the {name}") for name in names),
            # They start in any order.
            *[sidechain("…", user("~wait …"))] * 3,
            replies=1,
            state="working",
        )

        reply = "Thought it over."
        for name in "stock", "prices":
            self.model.release(name)
            ending = sidechain(name, agent(reply)), result(reply)
            self.expect(f"{name} finishes", *ending, replies=1, state="working")
        self.model.release("cart")
        ending = sidechain("cart", agent(reply)), result(reply)
        self.expect("the last one finishes", *ending, agent("Done."), replies=2)

    def test_subagent_asks_permission(self) -> None:
        self.start()
        prompt = start_subagents({"cart": "~run touch new.txt"})
        self.say(prompt)
        self.wait_for_permission_prompt()
        self.expect(
            "a permission prompt",
            user(prompt),
            call("task: Check the cart"),
            sidechain("cart", user("~run touch new.txt")),
            sidechain("cart", call("bash: touch new.txt")),
            sidechain("cart", system("notice", "Asks permission for touch new.txt")),
            replies=2,
            state="waiting",
            reason="…touch new.txt…",
        )
        self.terminal.press("Enter")
        self.expect(
            "permission given",
            sidechain("cart", result("…")),
            sidechain("cart", agent("Done.")),
            result("Done."),
            agent("Done."),
            replies=2,
        )


def start_subagents(prompts: dict[str, str]) -> str:
    """Gives a prompt that starts one subagent for each name, all at once."""
    tasks = [
        {
            "name": name,
            "description": f"Check the {name}",
            "agent_type": "general-purpose",
            "prompt": prompt,
        }
        for name, prompt in prompts.items()
    ]
    return call_directive("task", tasks)
