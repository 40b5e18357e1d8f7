//! Gemini CLI's hooks. One tells of each dialog, but none can answer it or tells of its answer.

use serde_json::{Value, json};

use super::content::SHELL_TOOL;
use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, HookSetting, Hooks, McpFormat, Prompt,
        Settings, Setup, Shell, configured_folder, request::finished_call, request_for_call,
    },
    model::{Edit, Request, RequestKind, ToolKind},
};

pub(super) const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";

const TIMEOUT_MS: u32 = 3000;
const EVENTS: [HookSetting; 6] = [
    HookSetting::new("SessionStart", TIMEOUT_MS),
    HookSetting::new("BeforeAgent", TIMEOUT_MS),
    HookSetting::new("Notification", TIMEOUT_MS),
    HookSetting::new("AfterTool", TIMEOUT_MS),
    HookSetting::new("AfterAgent", TIMEOUT_MS),
    HookSetting::new("SessionEnd", TIMEOUT_MS),
];

pub(super) struct GeminiCliHooks;

impl Hooks for GeminiCliHooks {
    fn program(&self) -> &'static str {
        "gemini"
    }

    fn wrote(&self, payload: &Value) -> bool {
        payload["session_id"].is_string() && payload["timestamp"].is_string()
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            "SessionStart" => HookEvent::SessionStarted,
            "BeforeAgent" => HookEvent::TurnStarted,
            "Notification" if call.text("notification_type") == Some("ToolPermission") => {
                prompt(&call.payload["details"])
            }
            "AfterTool" => finished_call(call),
            "AfterAgent" => HookEvent::TurnEnded,
            "SessionEnd" => HookEvent::SessionEnded,
            _ => return None,
        })
    }
}

fn prompt(details: &Value) -> HookEvent {
    let text = |field: &str| details[field].as_str().unwrap_or_default();
    let (request, answer_sign) = match text("type") {
        "exec" => (
            request_for_call(
                SHELL_TOOL,
                ToolKind::Execute,
                &json!({"command": text("command")}),
                None,
            ),
            AnswerSign::CommandStarts {
                call_id_variable: None,
            },
        ),
        "edit" => {
            let path = text("filePath");
            let edit = Edit::between_files(path, text("originalContent"), text("newContent"));
            let input = json!({"file_path": path, "diff": text("fileDiff")});
            let request = Request::new(RequestKind::Permission, path).with_tool("edit", &input);
            (request.with_edits(vec![edit]), AnswerSign::Reported)
        }
        "ask_user" => (
            Request::new(RequestKind::Question, text("title")),
            AnswerSign::Reported,
        ),
        "exit_plan_mode" => (
            Request::new(RequestKind::Plan, text("title")),
            AnswerSign::Reported,
        ),
        _ => {
            let name = details["toolDisplayName"].as_str().unwrap_or(text("title"));
            (
                Request::new(RequestKind::Permission, name),
                AnswerSign::None,
            )
        }
    };
    Prompt::in_single_dialog(request, answer_sign)
}

impl Setup for GeminiCliHooks {
    fn settings(&self) -> Option<Settings> {
        let folder = configured_folder(HOME_VARIABLE, "")?.join(".gemini");
        Some(Settings {
            hooks_file: folder.join("settings.json"),
            hooks: HookFormat::Groups {
                events: &EVENTS,
                windows_shell: Shell::PowerShell,
            },
            mcp: Some((folder.join("settings.json"), McpFormat::Json("{}"))),
            folder,
            advice: "Gemini CLI takes up the hooks at its next start.",
        })
    }
}
