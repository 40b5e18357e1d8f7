//! Says where loggia's own files go, and creates them so that only their owner can read them.

use std::{
    ffi::c_void,
    fs::{self, OpenOptions},
    io,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    path::{Path, PathBuf},
    ptr::null_mut,
};

use etcetera::base_strategy::{BaseStrategy, Windows};
use windows_sys::Win32::{
    Foundation::LocalFree,
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW,
            SDDL_REVISION_1,
        },
        GetTokenInformation, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER,
        TokenUser,
    },
    Storage::FileSystem::CreateDirectoryW,
    System::Threading::{GetCurrentProcess, OpenProcessToken},
};

use super::calls::{check, wide};

/// The environment variables that a process needs to run, and to find the user's folders. Without
/// `SystemRoot` it cannot open a socket, and without `TEMP` SQLite has no folder to sort in.
pub(crate) const ESSENTIAL_VARIABLES: &[&str] = &["USERPROFILE", "APPDATA", "SystemRoot", "TEMP"];

/// Where PostgreSQL's own client looks for certificates: a variable, and a folder in its folder.
pub(crate) const LIBPQ_FOLDER: (&str, &str) = ("APPDATA", "postgresql");

/// Returns the folder for applications' data, or `None` if there is no home folder. This is
/// `%LOCALAPPDATA%`, because Windows may copy `%APPDATA%` to a server, or keep it there.
pub(crate) fn data_folder() -> Option<PathBuf> {
    Some(Windows::new().ok()?.cache_dir())
}

/// Creates the folder and its parents, unless they exist. Only this user and the system can open
/// the folder, and whatever is created in it inherits that rule.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    // `P` ignores the parent's rules, and each `A;OICI;FA` gives full access that is inherited.
    let user = current_user_id()?;
    let rules = wide(format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)"));
    let mut descriptor = LocalMemory(null_mut());
    // SAFETY: The string ends with NUL, and the last pointer may be null.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    };
    let wide_path = wide(path);
    // SAFETY: The string ends with NUL, and the descriptor outlives the call.
    match check(unsafe { CreateDirectoryW(wide_path.as_ptr(), &attributes) }) {
        // Another process created it meanwhile.
        Err(_) if path.is_dir() => Ok(()),
        outcome => outcome,
    }
}

/// Returns options for writing a file. Who can read it follows from its folder.
pub(crate) fn private_file_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    options
}

/// Returns the security identifier of this process's user, such as `S-1-5-21-…`.
fn current_user_id() -> io::Result<String> {
    /// The system writes the identifier after the struct that points to it.
    #[repr(C)]
    struct UserBuffer(TOKEN_USER, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let mut token = null_mut();
    // SAFETY: The current process's handle is always valid.
    check(unsafe { OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) })?;
    // SAFETY: The handle is open, and nothing else owns it.
    let token = unsafe { OwnedHandle::from_raw_handle(token) };

    let mut user = UserBuffer(TOKEN_USER::default(), [0; _]);
    let (size, mut used) = (size_of_val(&user) as u32, 0);
    // SAFETY: The buffer is aligned for a `TOKEN_USER`, and has `size` bytes.
    check(unsafe {
        let buffer = (&raw mut user).cast();
        GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, size, &mut used)
    })?;

    let mut text = null_mut();
    // SAFETY: The identifier points into `user`, which has not moved.
    check(unsafe { ConvertSidToStringSidW(user.0.User.Sid, &mut text) })?;
    let _owner_of_text = LocalMemory(text.cast());
    // SAFETY: The text ends with NUL, and no unit after that is read.
    let units = (0..).map(|index| unsafe { *text.add(index) });
    let units: Vec<u16> = units.take_while(|unit| *unit != 0).collect();
    Ok(String::from_utf16_lossy(&units))
}

/// Memory that the system allocated for this process to free.
struct LocalMemory(*mut c_void);

impl Drop for LocalMemory {
    fn drop(&mut self) {
        // SAFETY: The pointer is null, which is ignored, or has not been freed yet.
        unsafe { LocalFree(self.0) };
    }
}
