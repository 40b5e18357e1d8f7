//! Codex CLI's hooks. A dialog opens only after its hook has exited, so no hook waits for an
//! answer. Answers go through the daemon.

use serde_json::Value;

use super::calls::PATCH_TOOL;
use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, HookSetting, Hooks, McpFormat, Prompt,
        Settings, Setup, Shell, configured_folder, patch, request::finished_call, request_for_call,
    },
    model::ToolKind,
};

pub(super) const HOME_VARIABLE: &str = "CODEX_HOME";

const EVENTS: [HookSetting; 3] = [
    HookSetting::new("SessionStart", 3),
    HookSetting::new("PermissionRequest", 3),
    HookSetting::new("SessionEnd", 3),
];

pub(super) struct CodexHooks;

impl Hooks for CodexHooks {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn wrote(&self, payload: &Value) -> bool {
        let path = payload["transcript_path"].as_str().unwrap_or_default();
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        name.starts_with("rollout-") || payload["turn_id"].is_string()
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            "SessionStart" => HookEvent::SessionStarted,
            "UserPromptSubmit" => HookEvent::TurnStarted,
            "PermissionRequest" => HookEvent::PromptOpened(prompt(call)?.into()),
            "PostToolUse" => finished_call(call),
            "Stop" | "Interrupt" => HookEvent::TurnEnded,
            "SessionEnd" => HookEvent::SessionEnded,
            _ => return None,
        })
    }

    fn is_shared_process(&self, arguments: &[String]) -> bool {
        arguments.iter().any(|argument| argument == "app-server")
    }
}

fn prompt(call: &HookCall) -> Option<Prompt> {
    // `codex exec` runs the hook too, and then refuses the call without asking anyone.
    if call.arguments.iter().any(|argument| argument == "exec") {
        return None;
    }
    let (name, input, cwd) = (
        call.text("tool_name")?,
        &call.payload["tool_input"],
        call.text("cwd"),
    );
    let (request, answer_sign) = match input["command"].as_str() {
        Some(text) if name == PATCH_TOOL => (
            request_for_call(name, ToolKind::Edit, &patch::to_tool_input(text), cwd),
            AnswerSign::Reported,
        ),
        Some(_) => (
            request_for_call(name, ToolKind::Execute, input, cwd),
            AnswerSign::CommandStarts {
                call_id_variable: Some("CODEX_TOOL_CALL_ID".into()),
            },
        ),
        None => (
            request_for_call(name, ToolKind::Other, input, cwd),
            AnswerSign::None,
        ),
    };
    Some(Prompt {
        request,
        subagent: call.text("agent_id").and_then(|id| id.parse().ok()),
        answer_sign,
        replaces_earlier: false,
    })
}

impl Setup for CodexHooks {
    fn settings(&self) -> Option<Settings> {
        let folder = configured_folder(HOME_VARIABLE, ".codex")?;
        Some(Settings {
            hooks_file: folder.join("hooks.json"),
            hooks: HookFormat::Groups {
                events: &EVENTS,
                windows_shell: Shell::PowerShell,
            },
            mcp: Some((folder.join("config.toml"), McpFormat::Toml)),
            folder,
            advice: "At its next start, Codex will ask you to trust the hooks. They run only once you have.",
        })
    }
}
