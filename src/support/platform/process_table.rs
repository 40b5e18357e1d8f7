//! Reads the system's table of processes: who started whom, and with which arguments.

use std::{collections::HashMap, ffi::OsString, path::Path};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::time::Time;

/// This bounds a walk up the table, in which a reused id can make a cycle.
const MAX_ANCESTORS: usize = 64;

pub(crate) struct ProcessInfo {
    pub pid: i32,
    parent: Option<i32>,
    name: String,
    /// The whole command line, starting with the program.
    pub arguments: Vec<String>,
    /// When it started, rounded down to a second.
    pub started: Time,
}

impl ProcessInfo {
    /// Returns `None` if there is no such process.
    pub fn of(pid: i32) -> Option<Self> {
        let pid = Pid::from_u32(pid.try_into().ok()?);
        let table = read_table(ProcessesToUpdate::Some(&[pid]), with_arguments())?;
        table.process(pid).map(Self::from)
    }

    /// Lists this process's parent, then its parent, and so on.
    pub fn own_ancestors() -> impl Iterator<Item = Self> {
        let own = Self::of(std::process::id().cast_signed());
        let mut next = own.and_then(|own| own.parent);
        let walk = std::iter::from_fn(move || {
            let process = Self::of(next?)?;
            next = process.parent;
            Some(process)
        });
        walk.take(MAX_ANCESTORS)
    }

    /// If the process runs this program, by itself or as a script, returns the arguments that
    /// follow the program's name.
    pub fn arguments_of(&self, program: &str) -> Option<&[String]> {
        let is_program = |path: &str| {
            Path::new(path)
                .file_stem()
                .is_some_and(|stem| stem == program)
        };
        let words = self.arguments.iter().enumerate();
        // An interpreter and its flags come before a script.
        let mut programs = words.filter(|(_, word)| !word.starts_with('-'));
        let (_, first) = programs.next()?;
        let is_interpreter = ["node", "bun", "deno", "sh", "bash"].iter().any(|name| {
            Path::new(first)
                .file_stem()
                .is_some_and(|stem| stem == *name)
        });
        let script = programs
            .next()
            .filter(|(_, script)| is_interpreter && is_program(script));
        let position = match script {
            Some((position, _)) => position,
            None if is_program(first) || is_program(&self.name) => 0,
            None => return None,
        };
        Some(&self.arguments[position + 1..])
    }

    /// Returns whether the process was started with this value in an environment variable.
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        let pid = Pid::from_u32(self.pid.cast_unsigned());
        let kind = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        let table = read_table(ProcessesToUpdate::Some(&[pid]), kind);
        let wanted = OsString::from(format!("{name}={value}"));
        let process = table.as_ref().and_then(|table| table.process(pid));
        process.is_some_and(|process| process.environ().contains(&wanted))
    }
}

impl From<&sysinfo::Process> for ProcessInfo {
    fn from(process: &sysinfo::Process) -> Self {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        Self {
            pid: process.pid().as_u32().cast_signed(),
            parent: process.parent().map(|parent| parent.as_u32().cast_signed()),
            name: process.name().to_string_lossy().into_owned(),
            arguments: process.cmd().iter().map(text).collect(),
            started: Time(process.start_time().cast_signed() * 1000),
        }
    }
}

/// Every process at one moment, by its parent.
pub(crate) struct ProcessTable(HashMap<i32, Vec<ProcessInfo>>);

impl ProcessTable {
    pub fn read() -> Self {
        let mut by_parent = HashMap::<_, Vec<_>>::new();
        let table = read_table(ProcessesToUpdate::All, with_arguments());
        for process in table.iter().flat_map(|table| table.processes().values()) {
            let process = ProcessInfo::from(process);
            if let Some(parent) = process.parent {
                by_parent.entry(parent).or_default().push(process);
            }
        }
        Self(by_parent)
    }

    pub fn descendants(&self, pid: i32) -> Vec<&ProcessInfo> {
        let children = |pid: i32| self.0.get(&pid).into_iter().flatten();
        let mut found: Vec<_> = children(pid).collect();
        let mut visited = 0;
        while let Some(process) = found.get(visited) {
            found.extend(children(process.pid).filter(|child| child.pid != pid));
            visited += 1;
        }
        found
    }
}

fn with_arguments() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
}

/// Returns `None` if the system's table cannot be read.
fn read_table(which: ProcessesToUpdate, kind: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, kind);
    Some(system)
}
