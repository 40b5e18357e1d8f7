//! The things that `loggia setup` can add, each to one file.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    created::Created, invocation::Invocation, json_file::JsonFile, own_file,
    settings_file::SettingsFile, toml_file,
};
use crate::{
    ingest::harness::{self, HookFormat, HookSetting, McpFormat, Settings, Shell},
    support::platform,
};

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
    TomlHooks {
        events: &'static [HookSetting],
        command: String,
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
    /// The folders that were created for a file which is to be deleted, from the innermost on.
    created_folders: Vec<&'a Path>,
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
            HookFormat::TomlList { events } => Content::TomlHooks {
                events,
                command: loggia.shell_command(Shell::Posix, &command)?,
            },
            HookFormat::Program(template) => {
                let words = [vec![loggia.program.clone()], loggia.arguments(&command)].concat();
                Content::WholeFile {
                    text: own_file::with_checksum(
                        &template.replace("COMMAND", &json!(words).to_string()),
                    ),
                    link: None,
                }
            }
        };
        let description = match &content {
            Content::JsonHooks { hooks, .. } => {
                let events: Vec<_> = hooks.iter().map(|(event, _)| *event).collect();
                format!("the hooks for {}", events.join(", "))
            }
            Content::TomlHooks { events, .. } => {
                let events: Vec<_> = events.iter().map(|setting| setting.event).collect();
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

    pub fn mcp_server(settings: &Settings, loggia: &Invocation) -> anyhow::Result<Option<Self>> {
        let Some((path, format)) = &settings.mcp else {
            return Ok(None);
        };
        let (program, arguments) = (loggia.program.clone(), loggia.arguments(&["mcp"]));
        let content = match format {
            McpFormat::Json(other_fields) => {
                let mut server: Value = serde_json::from_str(other_fields)?;
                server["command"] = json!(program);
                server["args"] = json!(arguments);
                Content::JsonServer(server)
            }
            McpFormat::Toml => Content::TomlServer { program, arguments },
        };
        Ok(Some(Self {
            description: "the MCP server".into(),
            path: path.clone(),
            content,
        }))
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
                text: own_file::with_checksum(&contents),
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
            Content::TomlHooks { .. } | Content::TomlServer { .. } | Content::WholeFile { .. } => {
                ""
            }
        };
        let before = match file.text() {
            Some(text) => text,
            None if is_adding => {
                let missing = self.path.ancestors().take_while(|path| !path.exists());
                missing.for_each(|path| created.add(path, &[]));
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
            Content::TomlHooks { events, command } => {
                let events = if is_adding { *events } else { &[] };
                toml_file::set_hooks(before, events, command, &self.path, created)?
            }
            Content::JsonServer(server) => {
                let mut json = JsonFile::parse(before, &self.path, created)?;
                if is_adding {
                    json.add_server(server)?
                } else {
                    json.remove_server(server)?
                }
                json.text()
            }
            Content::TomlServer { program, arguments } => match action {
                Action::Add => {
                    toml_file::add_server(before, program, arguments, &self.path, created)?
                }
                Action::Remove => toml_file::remove_server(before, &self.path, created)?,
            },
            Content::WholeFile { text, .. } => {
                let is_own = before.is_empty() || own_file::is_unchanged(before);
                if !is_own && !is_adding && !own_file::has_comment(before) {
                    return Ok(None);
                }
                ensure!(
                    is_own,
                    "it has lines that loggia did not write; change or delete it yourself"
                );
                if is_adding {
                    text.clone()
                } else {
                    String::new()
                }
            }
        };
        let lacks_link = is_adding && self.link().is_some_and(|link| !link.is_symlink());
        if file.text() == Some(&after) && !lacks_link {
            return Ok(None);
        }
        let is_empty_again = after.split_whitespace().collect::<String>()
            == empty.split_whitespace().collect::<String>();
        let was_created = is_empty_again
            && (created.take(&self.path, &[]) || matches!(self.content, Content::WholeFile { .. }));
        // If the file has become a link, the user has made its target their own.
        let should_delete = was_created && !self.path.is_symlink();
        let folders = self.path.ancestors().skip(1);
        Ok(Some(Change {
            item: self,
            file,
            text: (!should_delete).then_some(after),
            created_folders: folders
                .filter(|folder| should_delete && created.has(folder, &[]))
                .collect(),
        }))
    }

    fn link(&self) -> Option<&Path> {
        match &self.content {
            Content::WholeFile { link, .. } => link.as_deref(),
            _ => None,
        }
    }
}

impl Change<'_> {
    pub fn write(&self) -> anyhow::Result<()> {
        self.file.write(self.text.as_deref())?;
        for folder in &self.created_folders {
            // This fails if anything else is in the folder, which then rightly stays.
            let _ = std::fs::remove_dir(folder);
        }
        let Some(link) = self.item.link() else {
            return Ok(());
        };
        let is_wanted = self.text.as_ref().is_some_and(|text| !text.is_empty());
        match (is_wanted, link.is_symlink()) {
            (true, false) => {
                std::fs::create_dir_all(link.parent().context("its link has no folder")?)?;
                platform::create_link(&self.item.path, link)?;
            }
            (false, true) => std::fs::remove_file(link)?,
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
    status().unwrap_or("unknown; see loggia setup --dry-run")
}
