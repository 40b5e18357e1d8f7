//! pi has no hooks, so a small extension runs `loggia hook` with pi's own events.

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, Hooks, McpFormat, Prompt, Settings, Setup,
        configured_folder, expand_home,
    },
    model::{Request, RequestKind},
};

pub(super) const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";

pub(super) fn agent_folder() -> Option<PathBuf> {
    let folder = configured_folder(HOME_VARIABLE, ".pi/agent")?;
    Some(expand_home(&folder).unwrap_or(folder))
}

pub(super) struct PiHooks;

impl Hooks for PiHooks {
    fn program(&self) -> &'static str {
        "pi"
    }

    fn wrote(&self, payload: &Value) -> bool {
        payload["type"].is_string() && payload["hook_event_name"].is_null()
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            "session_start" => HookEvent::SessionStarted,
            "agent_start" => HookEvent::TurnStarted,
            "ui_prompt_start" => {
                let kind = match call.text("kind") {
                    Some("confirm") => RequestKind::Permission,
                    _ => RequestKind::Question,
                };
                let title = call.text("title").unwrap_or("input needed");
                Prompt::in_single_dialog(Request::new(kind, title), AnswerSign::Reported)
            }
            "ui_prompt_end" => HookEvent::PromptClosed,
            "agent_settled" => HookEvent::TurnEnded,
            // Reloading the extensions shuts them down, but the session goes on.
            "session_shutdown" if call.text("reason") != Some("reload") => HookEvent::SessionEnded,
            _ => return None,
        })
    }
}

impl Setup for PiHooks {
    fn settings(&self) -> Option<Settings> {
        let folder = agent_folder()?;
        Some(Settings {
            hooks_file: folder.join("extensions").join("loggia.js"),
            hooks: HookFormat::Program(include_str!("extension.js")),
            mcp: Some((folder.join("mcp.json"), McpFormat::Json("{}"))),
            folder,
            advice: "pi takes up the extension at its next start, or at /reload.",
        })
    }
}
