//! Which process uses a data folder: how it claims the folder, how commands find it, and how they
//! ask it to stop.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    fs::{self, File},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

use super::{files::DataDir, locks::Lock};

const ADDRESS: &str = "service.json";
/// This file exists if the last service that was started here was a gateway.
const GATEWAY_MARKER: &str = "gateway";

const RETRY_DELAY: Duration = Duration::from_millis(20);
/// A lock that stays in use for this many attempts is really held, and not only being checked.
const ATTEMPTS: usize = 10;
/// How long a service may take to stop. It normally needs at most 5 seconds.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// How to reach the service that runs on a data folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    pub url: String,
    /// The SHA-256 of the service's TLS certificate, if it has one. A local client checks this
    /// hash, because the certificate need not name a loopback address.
    pub certificate: Option<String>,
    /// Release 0.1.0 saves neither this nor `version`.
    pub pid: Option<u32>,
    pub version: Option<String>,
}

/// The right to use a data folder. It ends when this is dropped, or when the process dies.
pub(crate) struct Claim {
    _service: File,
    /// Fields are dropped in order, so this is released last.
    _on_demand: Option<File>,
}

impl DataDir {
    /// Claims the folder, after stopping any node that a command started on it on demand.
    pub fn claim(&self) -> anyhow::Result<Claim> {
        let deadline = Instant::now() + STOP_TIMEOUT;
        let mut request = None;
        let mut refusals = 0;
        while refusals < ATTEMPTS && Instant::now() < deadline {
            if let Some(service) = self.try_claim()? {
                return Ok(Claim {
                    _service: service,
                    _on_demand: None,
                });
            }
            if request.is_none() {
                request = self.try_take(Lock::GiveWay)?;
            }
            if !self.is_held(Lock::OnDemand) {
                refusals += 1;
            }
            sleep(RETRY_DELAY);
        }
        Err(self.already_serving())
    }

    /// Fails if a service that `claim` would not stop is running on the folder.
    pub fn ensure_claimable(&self) -> anyhow::Result<()> {
        if !self.has_on_demand_node() && self.running_service().is_some() {
            return Err(self.already_serving());
        }
        Ok(())
    }

    fn already_serving(&self) -> anyhow::Error {
        anyhow!(
            "another loggia is already serving from {}; stop it, or choose another --data-dir",
            self.path().display()
        )
    }

    /// Claims the folder for a node that nobody asked for. Returns `None` if the folder is in use
    /// or wanted, and the caller may then try again.
    pub fn claim_on_demand(&self) -> anyhow::Result<Option<Claim>> {
        let Some(on_demand) = self.try_take(Lock::OnDemand)? else {
            return Ok(None);
        };
        if self.is_wanted_by_another() {
            return Ok(None);
        }
        Ok(self.try_claim()?.map(|service| Claim {
            _service: service,
            _on_demand: Some(on_demand),
        }))
    }

    fn try_claim(&self) -> anyhow::Result<Option<File>> {
        let Some(no_service) = self.try_block(Lock::Service)? else {
            return Ok(None);
        };
        // The address may be the only sign that this is a gateway's folder.
        if self.belongs_to_gateway() {
            self.mark_as_gateway()?;
        }
        // A service that crashed left its address, where another program may listen now. It goes
        // before the lock is taken, so that no command sends the owner's token there.
        self.remove_address();
        drop(no_service);
        self.try_take(Lock::Service)
    }

    /// Returns whether a process has claimed the folder, or is about to.
    pub fn is_in_use(&self) -> bool {
        [Lock::Service, Lock::OnDemand, Lock::GiveWay]
            .into_iter()
            .any(|lock| self.is_held(lock))
    }

    pub fn has_on_demand_node(&self) -> bool {
        self.is_held(Lock::OnDemand)
    }

    /// Returns whether a node that was started on demand must give way.
    pub fn is_wanted_by_another(&self) -> bool {
        self.is_held(Lock::GiveWay)
    }

    pub fn is_stop_requested(&self) -> bool {
        self.is_held(Lock::Stop)
    }

    /// Returns whether the claimed folder has been deleted, so that no command can find its service.
    pub fn is_abandoned(&self) -> bool {
        self.is_deleted(Lock::Service)
    }

    /// Asks the folder's service to stop, and returns whether it did so in time.
    pub fn stop_service(&self) -> anyhow::Result<bool> {
        let deadline = Instant::now() + STOP_TIMEOUT;
        let mut request = None;
        while self.is_in_use() {
            if Instant::now() > deadline {
                return Ok(false);
            }
            if request.is_none() {
                request = self.try_take(Lock::Stop)?;
            }
            sleep(RETRY_DELAY);
        }
        Ok(true)
    }

    pub fn mark_as_gateway(&self) -> anyhow::Result<()> {
        self.write(GATEWAY_MARKER, b"")
    }

    pub fn mark_as_node(&self) {
        self.remove_if_possible(GATEWAY_MARKER);
    }

    /// Returns whether the last service that was started on this folder was a gateway.
    pub fn belongs_to_gateway(&self) -> bool {
        // A gateway of release 0.1.0 leaves no marker. It leaves its address, and no owner's token.
        let exists = |name| self.path().join(name).exists();
        exists(GATEWAY_MARKER) || (exists(ADDRESS) && self.owner_token().is_none())
    }

    /// Saves the service's address, so that the command line can find it.
    pub fn save_address(&self, address: &Address) -> anyhow::Result<()> {
        self.write(ADDRESS, &serde_json::to_vec(address)?)
    }

    pub fn remove_address(&self) {
        self.remove_if_possible(ADDRESS);
    }

    /// Returns the address of the service that is running on this folder now, if one is.
    pub fn running_service(&self) -> Option<Address> {
        if !self.is_held(Lock::Service) {
            return None;
        }
        let json = fs::read(self.path().join(ADDRESS)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Like `running_service`, but fails if none is running.
    pub fn require_service(&self) -> anyhow::Result<Address> {
        self.running_service().with_context(|| {
            format!(
                "no loggia is running on {}; start one with `loggia start` or `loggia serve`, or \
                 give --url",
                self.path().display()
            )
        })
    }
}
