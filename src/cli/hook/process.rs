//! Finds the harness's process among the hook's ancestors, and any agent that started it.

use crate::{
    ingest::harness::{self, Hooks},
    node::ReportedProcess,
    support::platform::{self, ProcessIdentity, ProcessInfo},
};

pub(crate) struct HarnessProcess {
    hooks: &'static dyn Hooks,
    process: ProcessInfo,
}

impl HarnessProcess {
    /// Returns `None` if no ancestor has the name of the harness's program. A nearer ancestor may
    /// be a short script, whose end must not be taken for the session's.
    pub fn find(hooks: &'static dyn Hooks) -> Option<Self> {
        let process = ProcessInfo::own_ancestors()
            .find(|process| process.arguments_of(hooks.program()).is_some())?;
        Some(Self { hooks, process })
    }

    pub fn arguments(&self) -> &[String] {
        self.process
            .arguments_of(self.hooks.program())
            .unwrap_or_default()
    }

    /// A shared process has the environment of whichever terminal started it.
    fn is_shared(&self) -> bool {
        self.hooks.is_shared_process(self.arguments())
    }

    pub fn to_report(&self) -> Option<ReportedProcess> {
        if self.is_shared() {
            return None;
        }
        let is_pane = |name: &String| {
            name.strip_prefix('%')
                .is_some_and(|number| number.parse::<u32>().is_ok())
        };
        Some(ReportedProcess {
            identity: ProcessIdentity::of(self.process.pid)?,
            pid_namespace: platform::pid_namespace(),
            tmux_pane: std::env::var("TMUX_PANE").ok().filter(is_pane),
        })
    }

    /// Returns whether a variable's value was meant for another session: for an agent that
    /// started this one, or for the terminal that started a shared process.
    pub fn has_only_inherited(&self, variable: &str, value: &str) -> bool {
        // A launcher runs the real program as its child, with the same arguments.
        let is_same_agent = |process: &ProcessInfo| {
            process.arguments_of(self.hooks.program()) == Some(self.arguments())
        };
        let is_agent = |process: &ProcessInfo| {
            let mut all_hooks = harness::ALL
                .iter()
                .filter_map(|harness| harness.features().hooks);
            all_hooks.any(|hooks| process.arguments_of(hooks.program()).is_some())
        };
        let mut above = ProcessInfo::own_ancestors()
            .skip_while(|process| process.pid != self.process.pid)
            .skip_while(is_same_agent);
        self.is_shared()
            || above.any(|process| is_agent(&process) && process.has_variable(variable, value))
    }
}
