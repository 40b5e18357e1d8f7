//! Machines with limited memory, disk space, permissions or filesystem watches. Each limit applies
//! only to the processes that the test starts. Where the Linux tools for a limit are missing, its
//! constructor reports that the test is skipped and returns `None`.

use std::{fs, io, path::PathBuf, process::Command};

use super::{Machine, Process, skip};

impl Machine {
    /// A machine that runs each command through `launcher`, if that works here.
    fn launched_by(launcher: &[&str]) -> Option<Self> {
        let trial = Command::new(launcher[0])
            .args(&launcher[1..])
            .arg("true")
            .output();
        if !trial.is_ok_and(|trial| trial.status.success()) {
            skip(&format!(
                "{}, since `{}` fails here",
                std::thread::current().name().unwrap(),
                launcher[0]
            ));
            return None;
        }
        Some(Self {
            launcher: launcher.iter().map(|word| word.to_string()).collect(),
            ..Self::new()
        })
    }

    /// A machine on which file permissions apply, even if the tests run as root.
    #[cfg(unix)]
    pub fn unprivileged() -> Option<Self> {
        if super::system::is_root() {
            Self::launched_by(&["unshare", "--user"])
        } else {
            Some(Self::new())
        }
    }

    /// Limits inotify. `kind` is `watches` or `instances`.
    pub fn with_inotify(kind: &str, limit: u32) -> Option<Self> {
        let script = format!("echo {limit} > /proc/sys/user/max_inotify_{kind} && exec \"$@\"");
        Self::launched_by(&["unshare", "--map-root-user", "sh", "-c", &script, "sh"])
    }

    pub fn with_memory(megabytes: u64) -> Option<Self> {
        Self::launched_by(&["prlimit", &format!("--data={}", megabytes << 20)])
    }

    /// A machine whose data folder is on a small filesystem of its own.
    pub fn with_small_disk(megabytes: u64) -> Option<Self> {
        let machine = Self::launched_by(&["unshare", "--map-root-user", "--mount"])?;
        fs::create_dir(&machine.data).unwrap();
        let script = format!(
            "mount -t tmpfs -o size={megabytes}m,mode=700 none \"$0\" && echo ready && exec sleep 1d"
        );
        let holder = Process::start(
            Command::new("unshare")
                .args(&machine.launcher[1..])
                .args(["sh", "-c", &script])
                .arg(&machine.data),
        );
        assert_eq!(holder.line().unwrap(), "ready");
        let launcher = format!(
            "nsenter --user --mount --preserve-credentials --target {}",
            holder.id()
        );
        Some(Self {
            launcher: launcher.split(' ').map(Into::into).collect(),
            disk: Some(holder),
            ..machine
        })
    }

    /// The path at which the test can reach a file in the data folder, even on a small disk.
    pub fn in_data(&self, name: &str) -> PathBuf {
        let root = self
            .disk
            .as_ref()
            .map(|holder| format!("/proc/{}/root", holder.id()));
        format!("{}{}/{name}", root.unwrap_or_default(), self.data.display()).into()
    }

    /// Fills the small disk, runs `action`, and frees the space again.
    pub fn with_full_disk<T>(&self, action: impl FnOnce() -> T) -> T {
        assert!(self.disk.is_some());
        let filler = self.in_data("filler");
        let full = io::copy(&mut io::repeat(1), &mut fs::File::create(&filler).unwrap());
        assert_eq!(full.unwrap_err().kind(), io::ErrorKind::StorageFull);
        let outcome = action();
        fs::remove_file(filler).unwrap();
        outcome
    }
}
