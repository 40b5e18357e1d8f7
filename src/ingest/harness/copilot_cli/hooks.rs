//! Copilot CLI's hooks. Its records show its dialogs, so `loggia setup` adds no hook for those.

use serde_json::Value;

use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, HookSetting, Hooks, McpFormat, Prompt,
        Settings, Setup, configured_folder,
    },
    model::{Request, RequestKind},
};

pub(super) const HOME_VARIABLE: &str = "COPILOT_HOME";

const EVENTS: [HookSetting; 2] = [
    HookSetting::new("sessionStart", 3),
    HookSetting::new("sessionEnd", 3),
];

pub(super) struct CopilotCliHooks;

impl Hooks for CopilotCliHooks {
    fn program(&self) -> &'static str {
        "copilot"
    }

    fn wrote(&self, payload: &Value) -> bool {
        payload["sessionId"].is_string()
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            "sessionStart" => HookEvent::SessionStarted,
            "userPromptSubmitted" => HookEvent::TurnStarted,
            "notification" | "Notification" => {
                let kind = match call.text("notification_type")? {
                    "permission_prompt" => RequestKind::Permission,
                    "elicitation_dialog" => RequestKind::Question,
                    _ => return None,
                };
                Prompt::in_single_dialog(
                    Request::new(kind, call.text("message")?),
                    AnswerSign::Reported,
                )
            }
            "postToolUse" | "postToolUseFailure" => HookEvent::PromptClosed,
            "agentStop" => HookEvent::TurnEnded,
            "sessionEnd" => HookEvent::SessionEnded,
            _ => return None,
        })
    }
}

impl Setup for CopilotCliHooks {
    fn settings(&self) -> Option<Settings> {
        let folder = configured_folder(HOME_VARIABLE, ".copilot")?;
        Some(Settings {
            hooks_file: folder.join("hooks").join("loggia.json"),
            hooks: HookFormat::Commands { events: &EVENTS },
            mcp: Some((
                folder.join("mcp-config.json"),
                McpFormat::Json(r#"{"type": "local", "tools": ["*"]}"#),
            )),
            folder,
            advice: "Copilot CLI takes up the hooks at its next start.",
        })
    }
}
