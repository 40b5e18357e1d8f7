//! The things that `loggia setup` can add, each to one file.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    created::Created, invocation::Invocation, json_file::JsonFile, settings_file::SettingsFile,
    toml_file,
};
use crate::{
    ingest::harness::{self, HookFormat, HookSetting, McpFormat, Settings, Shell},
    support::platform,
};

/// Every file that is wholly loggia's has these words in a comment.
const OWN_FILE_COMMENT: &str = "Written by loggia setup.";
const EMPTY_JSON: &str = "{}\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    Remove,
}

pub(crate) struct Item {
    /// What it is, such as "the MCP server".
    pub description: String,
    pub path: PathBuf,
    content: Content,
}

enum Content {
    JsonHooks {
        /// The text of a file that has no hooks yet.
        empty: &'static str,
        hooks: Vec<(&'static str, Value)>,
    },
    JsonServer(Value),
    TomlServer {
        program: String,
        arguments: Vec<String>,
    },
    WholeFile {
        text: String,
        link: Option<PathBuf>,
    },
}

/// A change that has been worked out, and not yet written.
pub(crate) struct Change<'a> {
    item: &'a Item,
    file: SettingsFile,
    /// This is `None` if the file is to be deleted.
    text: Option<String>,
}

impl Item {
    pub fn hooks(runtime: &str, settings: &Settings, loggia: &Invocation) -> anyhow::Result<Self> {
        let command = ["hook", "--runtime", runtime];
        let content = match settings.hooks {
            HookFormat::Groups {
                events,
                windows_shell,
            } => {
                let shell = if cfg!(windows) {
                    windows_shell
                } else {
                    Shell::Posix
                };
                let command = loggia.shell_command(shell, &command)?;
                let to_group = |setting: &HookSetting| {
                    let hook =
                        json!({"type": "command", "command": command, "timeout": setting.timeout});
                    (setting.event, json!({"hooks": [hook]}))
                };
                Content::JsonHooks {
                    empty: EMPTY_JSON,
                    hooks: events.iter().map(to_group).collect(),
                }
            }
            HookFormat::Commands { events } => {
                let to_hook = |setting: &HookSetting| {
                    let command = [&command[..], &["--event", setting.event]].concat();
                    let hook = json!({
                        "type": "command",
                        "bash": loggia.shell_command(Shell::Posix, &command)?,
                        "powershell": loggia.shell_command(Shell::PowerShell, &command)?,
                        "timeoutSec": setting.timeout,
                    });
                    anyhow::Ok((setting.event, hook))
                };
                Content::JsonHooks {
                    empty: "{\n  \"version\": 1\n}\n",
                    hooks: events.iter().map(to_hook).collect::<Result<_, _>>()?,
                }
            }
            HookFormat::Program(template) => {
                let words = [vec![loggia.program.clone()], loggia.arguments(&command)].concat();
                Content::WholeFile {
                    text: template.replace("COMMAND", &json!(words).to_string()),
                    link: None,
                }
            }
        };
        let description = match &content {
            Content::JsonHooks { hooks, .. } => {
                let events: Vec<_> = hooks.iter().map(|(event, _)| *event).collect();
                format!("the hooks for {}", events.join(", "))
            }
            _ => "the extension".into(),
        };
        Ok(Self {
            description,
            path: settings.hooks_file.clone(),
            content,
        })
    }

    pub fn mcp_server(settings: &Settings, loggia: &Invocation) -> anyhow::Result<Self> {
        let (program, arguments) = (loggia.program.clone(), loggia.arguments(&["mcp"]));
        let content = match settings.mcp {
            McpFormat::Json(other_fields) => {
                let mut server: Value = serde_json::from_str(other_fields)?;
                server["command"] = json!(program);
                server["args"] = json!(arguments);
                Content::JsonServer(server)
            }
            McpFormat::Toml => Content::TomlServer { program, arguments },
        };
        Ok(Self {
            description: "the MCP server".into(),
            path: settings.mcp_file.clone(),
            content,
        })
    }

    pub fn login(loggia: &Invocation) -> anyhow::Result<Self> {
        // A service manager does not pass on the variables that the user's shell sets.
        let variables: Vec<_> = harness::root_variables()
            .chain(&["XDG_CONFIG_HOME", "XDG_DATA_HOME"])
            .filter_map(|name| Some((*name, std::env::var(name).ok()?)))
            .collect();
        let item = platform::login_item(&loggia.program, &loggia.flags, &variables);
        let platform::LoginItem {
            path,
            contents,
            link,
        } = item.context("cannot find a home folder")?;
        Ok(Self {
            description: "the node's start at login".into(),
            path,
            content: Content::WholeFile {
                text: contents,
                link,
            },
        })
    }

    /// Returns `None` if the file is already as it should be.
    pub fn plan(
        &self,
        action: Action,
        created: &mut Created,
    ) -> anyhow::Result<Option<Change<'_>>> {
        let file = SettingsFile::read(&self.path)?;
        let is_adding = action == Action::Add;
        let empty = match self.content {
            Content::JsonHooks { empty, .. } => empty,
            Content::JsonServer(_) => EMPTY_JSON,
            Content::TomlServer { .. } | Content::WholeFile { .. } => "",
        };
        let before = match file.text() {
            Some(text) => text,
            None if is_adding => {
                created.add(&self.path, &[]);
                empty
            }
            None => return Ok(None),
        };
        let after = match &self.content {
            Content::JsonHooks { hooks, .. } => {
                let mut json = JsonFile::parse(before, &self.path, created)?;
                json.set_hooks(if is_adding { hooks } else { &[] })?;
                json.text()
            }
            Content::JsonServer(server) => {
                let mut json = JsonFile::parse(before, &self.path, created)?;
                json.set_server(is_adding.then_some(server))?;
                json.text()
            }
            Content::TomlServer { program, arguments } => {
                toml_file::set_server(before, is_adding.then_some((program, arguments)))?
            }
            Content::WholeFile { text, .. } => {
                let is_own = before.is_empty() || before.contains(OWN_FILE_COMMENT);
                ensure!(is_own || !is_adding, "loggia did not write it");
                match action {
                    Action::Add => text.clone(),
                    Action::Remove if is_own => String::new(),
                    Action::Remove => before.into(),
                }
            }
        };
        if file.text() == Some(&after) {
            return Ok(None);
        }
        let is_empty_again = after.split_whitespace().collect::<String>()
            == empty.split_whitespace().collect::<String>();
        let should_delete = is_empty_again
            && (created.take(&self.path, &[]) || matches!(self.content, Content::WholeFile { .. }));
        Ok(Some(Change {
            item: self,
            file,
            text: (!should_delete).then_some(after),
        }))
    }
}

impl Change<'_> {
    pub fn write(&self) -> anyhow::Result<()> {
        self.file.write(self.text.as_deref())?;
        let Content::WholeFile {
            link: Some(link), ..
        } = &self.item.content
        else {
            return Ok(());
        };
        match (&self.text, link.is_symlink()) {
            (Some(_), false) => {
                std::fs::create_dir_all(link.parent().context("its link has no folder")?)?;
                platform::create_link(&self.item.path, link)?;
            }
            (None, true) => std::fs::remove_file(link)?,
            _ => {}
        }
        Ok(())
    }
}

/// Says in a few words whether a harness's hooks are as `loggia setup` would leave them.
pub(crate) fn hook_status(runtime: &str, settings: &Settings, loggia: &Invocation) -> &'static str {
    let status = || {
        let item = Item::hooks(runtime, settings, loggia)?;
        let would_change =
            |action| anyhow::Ok(item.plan(action, &mut Created::default())?.is_some());
        anyhow::Ok(if !would_change(Action::Remove)? {
            "not installed"
        } else if would_change(Action::Add)? {
            "out of date"
        } else {
            "installed"
        })
    };
    status().unwrap_or("unreadable")
}
