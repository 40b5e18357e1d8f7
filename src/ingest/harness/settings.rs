//! Says where a harness takes hooks and MCP servers, so that `loggia setup` can add them.

use std::path::PathBuf;

/// For a harness whose settings `loggia setup` can change.
pub(crate) trait Setup: Sync {
    /// Returns `None` if there is no home folder.
    fn settings(&self) -> Option<Settings>;
}

pub(crate) struct Settings {
    /// The harness's own folder. If it exists, the harness is taken to be in use.
    pub folder: PathBuf,
    pub hooks_file: PathBuf,
    pub hooks: HookFormat,
    /// Where it takes MCP servers, if that is in a form that loggia can write.
    pub mcp: Option<(PathBuf, McpFormat)>,
    /// What the user must do or know before the hooks take effect.
    pub advice: &'static str,
}

pub(crate) enum HookFormat {
    /// The list `hooks.<event>` holds groups, each with a list of commands.
    Groups {
        events: &'static [HookSetting],
        /// The shell that runs a command on Windows.
        windows_shell: Shell,
    },
    /// The list `hooks.<event>` holds commands, with a form for each shell. The file has a version.
    Commands { events: &'static [HookSetting] },
    /// The file is TOML, and each table in its list `hooks` has an event and a command.
    TomlList { events: &'static [HookSetting] },
    /// The file is this program. It has `COMMAND` where the hook's arguments go, as a JSON array.
    Program(&'static str),
}

pub(crate) struct HookSetting {
    pub event: &'static str,
    /// In the harness's own unit.
    pub timeout: u32,
}

impl HookSetting {
    pub(super) const fn new(event: &'static str, timeout: u32) -> Self {
        Self { event, timeout }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Shell {
    Posix,
    PowerShell,
}

pub(crate) enum McpFormat {
    /// `mcpServers.<name>` has `command`, `args`, and the fields of this JSON object.
    Json(&'static str),
    /// The table `mcp_servers.<name>` has `command` and `args`.
    Toml,
}
