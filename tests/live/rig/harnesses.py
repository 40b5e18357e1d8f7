"""What each harness needs to skip its first-run screens, use the scripted model and run hooks."""

import json
import os
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from .hooks import Hooks
from .scratch import Scratch, write
from .script import Json
from .terminal import Terminal

KEY = "dummy-key-for-the-mock-model"
PROGRAMS = Path(__file__).with_name("programs")


@dataclass
class Harness(ABC):
    scratch: Scratch
    hooks: Hooks
    model_url: str

    runtime: ClassVar[str]
    program: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]] = ()
    # This is where the harness keeps its transcripts, relative to the home folder.
    transcripts: ClassVar[str]
    # The screen shows these texts when the harness wants a prompt, and when it wants permission.
    ready_text: ClassVar[str]
    permission_text: ClassVar[str]
    quit_command: ClassVar[str] = "/quit"
    # Each of these events runs the hook program. The stop event is the one that ends a turn.
    events: ClassVar[str]
    stop_event: ClassVar[str]
    # If this is false, loggia has to infer from silence that a session is idle.
    records_turn_end: ClassVar[bool] = True
    # This is the name that `run` installs it under, if that is not its runtime.
    installed_as: ClassVar[str] = ""

    @property
    def executable(self) -> str:
        name = self.installed_as or self.runtime
        programs = Path(os.environ["LIVE_INSTALLS"], name, "node_modules/.bin")
        return str(programs / self.program)

    @abstractmethod
    def configure(self) -> dict[str, str]:
        """Writes the harness's settings, and returns the environment variables that it needs."""

    def wait_until_ready(self, terminal: Terminal) -> None:
        terminal.wait_for(self.ready_text)
        terminal.wait_for_input()

    def hook_commands(self) -> dict[str, str]:
        return {event: self.hooks.command(event) for event in self.events.split()}

    def hook_settings(self) -> Json:
        """Gives the hooks in the form that Claude Code, Codex and Gemini CLI share."""
        return {
            event: [{"hooks": [{"type": "command", "command": command}]}]
            for event, command in self.hook_commands().items()
        }


class ClaudeCode(Harness):
    runtime = "claude-code"
    program = "claude"
    transcripts = ".claude/projects"
    ready_text = "manual mode on"
    permission_text = "Do you want to proceed?"
    events = """SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse
        PostToolUseFailure Notification Stop StopFailure SubagentStart SubagentStop"""
    stop_event = "Stop"
    # This names a second stop hook, which runs in the background and can wake an idle session.
    rewake_event = "Rewake"

    def configure(self) -> dict[str, str]:
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.scratch.project): {"hasTrustDialogAccepted": True}},
        }
        write(self.scratch.home / ".claude.json", state)
        hooks = self.hook_settings()
        rewake = {"type": "command", "command": self.hooks.command(self.rewake_event)}
        hooks["Stop"].append({"hooks": [{**rewake, "asyncRewake": True}]})
        settings = {"permissions": {"defaultMode": "default"}, "hooks": hooks}
        write(self.scratch.home / ".claude/settings.json", settings)
        return {
            "ANTHROPIC_BASE_URL": self.model_url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class Codex(Harness):
    runtime = "codex"
    program = "codex"
    # `CodexInDaemon` covers the daemon, in which a session ends a minute after its terminal.
    arguments: ClassVar[tuple[str, ...]] = ("--no-daemon",)
    transcripts = ".codex/sessions"
    ready_text = "Ask Codex to do anything"
    permission_text = "Would you like to run"
    events = """SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse
        Stop Interrupt SubagentStart SubagentStop"""
    stop_event = "Stop"
    hooks_trusted = False

    def configure(self) -> dict[str, str]:
        settings = f"""
            model = "mock"
            model_provider = "mock"
            check_for_update_on_startup = false

            [model_providers.mock]
            name = "mock"
            base_url = "{self.model_url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"

            [projects."{self.scratch.project}"]
            trust_level = "trusted"

            [mcp_servers.stock]
            command = {json.dumps(sys.executable)}
            args = {json.dumps([str(PROGRAMS / "mcp_server.py")])}
        """
        write(self.scratch.home / ".codex/config.toml", settings)
        write(self.scratch.home / ".codex/hooks.json", {"hooks": self.hook_settings()})
        return {"MOCK_KEY": KEY}

    def wait_until_ready(self, terminal: Terminal) -> None:
        # Codex asks whether to trust the hooks, but only at its first start in a home folder.
        if not self.hooks_trusted:
            terminal.wait_for("Hooks need review")
            terminal.press("Down", "Enter")
            self.hooks_trusted = True
        super().wait_until_ready(terminal)


class CodexInDaemon(Codex):
    """Codex as it runs by default, where the terminal is only a client of a shared daemon."""

    arguments = ()


class GeminiCli(Harness):
    runtime = "gemini-cli"
    program = "gemini"
    transcripts = ".gemini/tmp"
    ready_text = "Type your message"
    permission_text = "Allow execution of"
    events = "SessionStart SessionEnd BeforeAgent AfterAgent BeforeTool AfterTool Notification"
    stop_event = "AfterAgent"
    records_turn_end = False

    def configure(self) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "gemini-2.5-flash"},
            "hooks": self.hook_settings(),
        }
        folder = self.scratch.home / ".gemini"
        write(folder / "settings.json", settings)
        write(folder / "trustedFolders.json", {str(self.scratch.project): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": self.model_url, "GEMINI_API_KEY": KEY}


class CopilotCli(Harness):
    runtime = "copilot-cli"
    program = "copilot"
    transcripts = ".copilot/session-state"
    ready_text = "Manual Approval"
    permission_text = "Do you want to run"
    events = """sessionStart sessionEnd userPromptSubmitted preToolUse permissionRequest
        postToolUse postToolUseFailure notification agentStop errorOccurred"""
    stop_event = "agentStop"

    def configure(self) -> dict[str, str]:
        hooks = {
            event: [{"type": "command", "bash": command}]
            for event, command in self.hook_commands().items()
        }
        folder = self.scratch.home / ".copilot"
        write(folder / "config.json", {"trustedFolders": [str(self.scratch.project)]})
        write(folder / "hooks/live.json", {"version": 1, "hooks": hooks})
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model_url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
        }


class Pi(Harness):
    runtime = "pi"
    program = "pi"
    transcripts = ".pi/agent/sessions"
    ready_text = "(auto)"
    permission_text = "Allow?"
    events = "session_start session_shutdown input agent_start agent_end tool_call tool_result"
    stop_event = "agent_end"

    def configure(self) -> dict[str, str]:
        provider = {
            "baseUrl": f"{self.model_url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "mock"}],
        }
        folder = self.scratch.home / ".pi/agent"
        write(folder / "models.json", {"providers": {"mock": provider}})
        write(folder / "settings.json", {"defaultProvider": "mock", "defaultModel": "mock"})
        write(folder / "extensions/live.js", (PROGRAMS / "pi-extension.js").read_text())
        return {"PI_OFFLINE": "1", "LIVE_HOOKS": json.dumps(self.hook_commands())}


class OpenCode(Harness):
    """OpenCode 2 with a server of its own, which exits with the terminal."""

    runtime = "opencode"
    program = "opencode"
    arguments: ClassVar[tuple[str, ...]] = ("--standalone",)
    transcripts = ".local/share/opencode"
    ready_text = "ctrl+p"
    permission_text = "Permission required"
    quit_command = "/exit"

    def configure(self) -> dict[str, str]:
        model = {
            "limit": {"context": 200000, "output": 8000},
            "modalities": {"input": ["text", "image"], "output": ["text"]},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model_url}/v1", "apiKey": KEY},
            "models": {"mock": model},
        }
        settings = {
            "model": "mock/mock",
            "provider": {"mock": provider},
            "permission": {"bash": {"*": "allow", "touch *": "ask"}},
        }
        write(self.scratch.home / ".config/opencode/opencode.json", settings)
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


class OpenCodeInService(OpenCode):
    """OpenCode 2 as it runs by default, where the terminal is only a client of a shared service."""

    arguments = ()


class OpenCode1(OpenCode):
    installed_as = "opencode1"
    arguments = ()


class QwenCode(Harness):
    runtime = "qwen-code"
    program = "qwen"
    arguments = ("--auth-type", "openai", "--approval-mode", "default")
    transcripts = ".qwen/projects"
    ready_text = "Type your message"
    permission_text = "Allow execution of"

    def configure(self) -> dict[str, str]:
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False},
            "model": {"generationConfig": {"modalities": {"image": True}}},
        }
        write(self.scratch.home / ".qwen/settings.json", settings)
        url = f"{self.model_url}/v1"
        return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"}


class KimiCode(Harness):
    runtime = "kimi-code"
    program = "kimi"
    transcripts = ".kimi-code/sessions"
    ready_text = "context:"
    permission_text = "Approve once"
    quit_command = "/exit"
    is_trusted = False

    def configure(self) -> dict[str, str]:
        settings = f"""
            default_model = "mock"

            [providers.mock]
            type = "openai"
            base_url = "{self.model_url}/v1"
            api_key = "{KEY}"

            [models.mock]
            provider = "mock"
            model = "mock"
            max_context_size = 200000
        """
        write(self.scratch.home / ".kimi-code/config.toml", settings)
        return {}

    def wait_until_ready(self, terminal: Terminal) -> None:
        if not self.is_trusted:
            terminal.wait_for("Trust")
            terminal.press("Enter")
            self.is_trusted = True
        super().wait_until_ready(terminal)


class Droid(Harness):
    """Its terminal interface needs an account, so only `droid exec` is run."""

    runtime = "droid"
    program = "droid"
    transcripts = ".factory/sessions"

    def configure(self) -> dict[str, str]:
        model = {
            "model": "mock",
            "baseUrl": f"{self.model_url}/v1",
            "apiKey": KEY,
            "provider": "generic-chat-completion-api",
        }
        write(self.scratch.home / ".factory/settings.json", {"customModels": [model]})
        return {}
