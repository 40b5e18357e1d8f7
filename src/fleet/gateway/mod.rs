//! The gateway's side of the fleet: it gives each workspace a reader, and receives pushes.
//!
//! The rest of loggia uses only `Gateway`, in `service`, which also starts the tasks in
//! `maintenance`. `workspace_readers` chooses a reader by the kind of workspace:
//!
//! - A local workspace is read from the node's files, through `kept_reader` if `--keep` is on.
//! - A pushed workspace is read from the archive.
//! - A remote workspace is read by `remote_reader`, which sends requests through `upstream` and
//!   checks the answers with `validate`. Its changes arrive over a shared `subscription`, and wait
//!   in a `change_buffer`. `error` lists how reading a node can fail.
//!
//! `fleet_reader` and `fleet_changes` merge all the workspaces that a caller may read. `turns`
//! limits how many searches run at once, and `registry` records the URLs of remote workspaces.

mod change_buffer;
mod error;
mod first_release;
mod fleet_changes;
mod fleet_reader;
mod kept_reader;
mod maintenance;
mod registry;
mod remote_reader;
mod service;
mod subscription;
mod turns;
mod upstream;
mod validate;
mod workspace_readers;

pub(crate) use registry::EndpointRegistration;
pub(crate) use service::Gateway;
