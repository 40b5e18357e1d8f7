//! Claude Code's hooks. Its `PermissionRequest` hook runs beside the dialog, so it can wait for an
//! answer from elsewhere.

use serde_json::{Value, json};

use super::{
    assistant::tool_kind,
    ids::{HOME_VARIABLE, PRINT_MODE, subagent_id},
};
use crate::{
    ingest::harness::{
        AnswerSign, HookCall, HookEvent, HookFormat, HookSetting, Hooks, McpFormat, Prompt,
        Settings, Setup, Shell, configured_folder, request::finished_call, request_for_call,
    },
    model::{Answer, Decision, ToolKind},
};

const ONE_DAY_IN_SECONDS: u32 = 86_400;
const EVENTS: [HookSetting; 3] = [
    HookSetting::new("SessionStart", 5),
    HookSetting::new("PermissionRequest", ONE_DAY_IN_SECONDS),
    HookSetting::new("SessionEnd", 5),
];

pub(super) struct ClaudeCodeHooks;

impl Hooks for ClaudeCodeHooks {
    fn program(&self) -> &'static str {
        "claude"
    }

    fn wrote(&self, _: &Value) -> bool {
        false
    }

    fn parse_event(&self, call: &HookCall) -> Option<HookEvent> {
        Some(match call.event {
            "SessionStart" => HookEvent::SessionStarted,
            "UserPromptSubmit" => HookEvent::TurnStarted,
            "PermissionRequest" => HookEvent::PromptOpened(prompt(call)?.into()),
            "PostToolUse" | "PostToolUseFailure" => finished_call(call),
            "Stop" | "StopFailure" => HookEvent::TurnEnded,
            "SessionEnd" => HookEvent::SessionEnded,
            _ => return None,
        })
    }

    fn format_answer(&self, payload: &Value, answer: &Answer) -> Option<Value> {
        let decision = match answer.decision {
            Decision::Deny => json!({
                "behavior": "deny",
                "message": answer.reason().unwrap_or("The user denied this."),
            }),
            // A question or a plan is answered only if its input is given back.
            Decision::Allow if tool_kind(payload["tool_name"].as_str()?) == ToolKind::Ask => {
                let mut input = payload["tool_input"].as_object()?.clone();
                if !answer.answers.is_empty() {
                    input.insert("answers".into(), json!(answer.answers));
                }
                json!({"behavior": "allow", "updatedInput": input})
            }
            Decision::Allow => json!({"behavior": "allow"}),
        };
        let output = json!({"hookEventName": "PermissionRequest", "decision": decision});
        Some(json!({"hookSpecificOutput": output}))
    }
}

fn prompt(call: &HookCall) -> Option<Prompt> {
    let entrypoint = std::env::var("CLAUDE_CODE_ENTRYPOINT").unwrap_or("cli".into());
    if entrypoint == PRINT_MODE {
        return None;
    }
    let name = call.text("tool_name")?;
    let input = &call.payload["tool_input"];
    let mut request = request_for_call(name, tool_kind(name), input, call.text("cwd"));
    let agent = call.text("agent_id");
    // The dialog of a subagent in the background stays hidden while a hook runs, and the payload
    // does not say where a subagent runs. An editor or an SDK may hold its dialog back too.
    request.answerable = agent.is_none() && entrypoint == "cli";
    Some(Prompt {
        request,
        subagent: agent.and_then(|agent| subagent_id(call.session, agent)),
        answer_sign: AnswerSign::Reported,
        replaces_earlier: false,
    })
}

impl Setup for ClaudeCodeHooks {
    fn settings(&self) -> Option<Settings> {
        let folder = configured_folder(HOME_VARIABLE, ".claude")?;
        Some(Settings {
            hooks_file: folder.join("settings.json"),
            hooks: HookFormat::Groups {
                events: &EVENTS,
                windows_shell: Shell::Posix,
            },
            // This file lies beside the folder, unless the variable names the folder.
            mcp: Some((
                configured_folder(HOME_VARIABLE, "")?.join(".claude.json"),
                McpFormat::Json(r#"{"type": "stdio"}"#),
            )),
            folder,
            advice: "Sessions that are running take up the hooks within seconds.",
        })
    }
}
