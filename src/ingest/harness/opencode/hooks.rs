//! OpenCode stores no permission prompt, so a small plugin runs `loggia hook` with its events.

use serde_json::Value;

use super::OpenCode;
use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, Hooks, Prompt, Settings, Setup,
        configured_folder, folder_in, request_for_call, tool_names::tool_kind,
    },
    model::ToolKind,
};

impl Hooks for OpenCode {
    fn program(&self) -> &'static str {
        self.name
    }

    fn wrote(&self, _: &Value) -> bool {
        false
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            // One process runs a session and its subagents, so none of them replaces another.
            "turn.started" => HookEvent::TurnStarted,
            "permission.asked" => {
                let name = call.text("tool_name")?;
                // A prompt for a question's tool would otherwise be shown as the question itself.
                let kind = Some(tool_kind(name)).filter(|kind| *kind != ToolKind::Ask);
                let input = &call.payload["tool_input"];
                let request = request_for_call(
                    name,
                    kind.unwrap_or(ToolKind::Other),
                    input,
                    call.text("cwd"),
                );
                Prompt::in_single_dialog(request, AnswerSign::Reported)
            }
            "permission.replied" => HookEvent::PromptClosed,
            _ => return None,
        })
    }

    /// A server outlives its terminals, unless one of them started it for itself alone.
    fn is_shared_process(&self, arguments: &[String]) -> bool {
        let has = |word: &str| arguments.iter().any(|argument| argument == word);
        matches!(arguments.first().map(String::as_str), Some("serve" | "web")) && !has("--stdio")
    }
}

impl Setup for OpenCode {
    fn settings(&self) -> Option<Settings> {
        let default = configured_folder("XDG_CONFIG_HOME", ".config")?.join(self.name);
        let folder = folder_in(self.config_variable).unwrap_or(default);
        Some(Settings {
            hooks_file: folder.join("plugins").join("loggia.js"),
            hooks: HookFormat::Program(include_str!("plugin.js")),
            mcp: None,
            folder,
            advice: "The plugin is taken up at the next start.",
        })
    }
}
