//! The hooks of the harnesses that follow Claude Code's names for events, and take no answer.

use serde_json::Value;

use super::{
    hooks::{AnswerSign, HookCall, HookEvent, Hooks, Prompt},
    request::{finished_call, request_for_call},
    tool_names::tool_kind,
};
use crate::model::{Request, RequestKind, ToolKind};

pub(super) struct CommonHooks {
    pub program: &'static str,
    /// Whether its `PermissionRequest` names the call. Otherwise a `Notification` tells of a prompt.
    pub names_calls: bool,
}

impl Hooks for CommonHooks {
    fn program(&self) -> &'static str {
        self.program
    }

    fn wrote(&self, _: &Value) -> bool {
        false
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        let is_prompt = call.text("notification_type") == Some("permission_prompt");
        Some(match call.event {
            "SessionStart" => HookEvent::SessionStarted,
            "UserPromptSubmit" => HookEvent::TurnStarted,
            "PermissionRequest" if self.names_calls => {
                let name = call.text("tool_name")?;
                let kind = tool_kind(name);
                let request =
                    request_for_call(name, kind, &call.payload["tool_input"], call.text("cwd"));
                let answer_sign = match kind {
                    ToolKind::Execute => AnswerSign::CommandStarts {
                        call_id_variable: None,
                    },
                    ToolKind::Edit | ToolKind::Read | ToolKind::Ask => AnswerSign::Reported,
                    _ => AnswerSign::None,
                };
                Prompt::in_single_dialog(request, answer_sign)
            }
            "Notification" if is_prompt && !self.names_calls => {
                let request = Request::new(RequestKind::Permission, call.text("message")?);
                Prompt::in_single_dialog(request, AnswerSign::None)
            }
            "PostToolUse" | "PostToolUseFailure" => finished_call(call),
            "Stop" | "StopFailure" => HookEvent::TurnEnded,
            "SessionEnd" => HookEvent::SessionEnded,
            _ => return None,
        })
    }
}
