//! Finds out how full a filesystem is, and whether it is on another machine.

use std::{io, path::Path};

use crate::support::platform::types::DiskSpace;

pub(crate) fn disk_space(path: &Path) -> io::Result<DiskSpace> {
    let stat = rustix::fs::statvfs(path)?;
    Ok(DiskSpace {
        total: stat.f_blocks.saturating_mul(stat.f_frsize),
        free: stat.f_bavail.saturating_mul(stat.f_frsize),
    })
}

/// Returns the kind of network filesystem that holds the path, or `None` if it is a local one.
#[cfg(target_os = "linux")]
pub(crate) fn network_filesystem(path: &Path) -> Option<&'static str> {
    // The field's width and sign differ between architectures, and the numbers have 32 bits.
    network_filesystem_named_by(rustix::fs::statfs(path).ok()?.f_type as u32)
}

/// The numbers are those of `statfs(2)`.
#[cfg(target_os = "linux")]
fn network_filesystem_named_by(magic: u32) -> Option<&'static str> {
    Some(match magic {
        0x6969 => "NFS",
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => "SMB",
        0x0102_1997 => "9P",
        0x00c3_6400 => "Ceph",
        0x5346_414f | 0x6b41_4653 => "AFS",
        0x0bd0_0bd0 => "Lustre",
        0x6573_5546 => "FUSE or virtiofs",
        _ => return None,
    })
}

#[cfg(target_os = "macos")]
pub(crate) fn network_filesystem(path: &Path) -> Option<&'static str> {
    /// The flag of `statfs(2)` for a filesystem that is stored on this machine.
    const MNT_LOCAL: u32 = 0x1000;
    let flags = rustix::fs::statfs(path).ok()?.f_flags;
    (flags & MNT_LOCAL == 0).then_some("a network filesystem")
}

/// Returns `None`, because the kind of filesystem is not checked on other systems.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) fn network_filesystem(_path: &Path) -> Option<&'static str> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn network_filesystems_are_told_from_local_ones() {
        let nfs = rustix::fs::NFS_SUPER_MAGIC as u32;
        assert_eq!(network_filesystem_named_by(nfs), Some("NFS"));
        assert_eq!(network_filesystem(Path::new("/proc")), None);
    }
}
