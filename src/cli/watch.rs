//! Wakes a command when the list of sessions may have changed, also across a restart of the service.

use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::flags::{SourceFlags, error_code};
use crate::{
    fleet::client::{Chunks, Client},
    support::error::Code,
};

/// Each list is an audit event, so a busy machine is listed no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(250);
const GATHER_FOR: Duration = Duration::from_millis(2);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct ListWatch<'a> {
    source: &'a SourceFlags,
    pub client: Client,
    /// This is `None` while the service cannot be reached.
    events: Option<Chunks>,
    last_wake: Instant,
}

impl<'a> ListWatch<'a> {
    /// Call this before the first list, so that no change is missed in between.
    pub async fn open(source: &'a SourceFlags) -> anyhow::Result<Self> {
        let client = source.connect().await?;
        Ok(Self {
            events: Some(open_events(source, &client).await?),
            source,
            client,
            last_wake: Instant::now(),
        })
    }

    pub fn is_connected(&self) -> bool {
        self.events.is_some()
    }

    /// Returns the value of a request that was made with `client`, or `None` if it failed only
    /// because the service is away.
    pub fn unless_away<T>(&mut self, outcome: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error)
                if matches!(
                    error_code(&error),
                    None | Some(Code::Unavailable | Code::BadGateway)
                ) =>
            {
                self.events = None;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Waits for a change, or until the service has gone or has come back.
    pub async fn changed(&mut self) -> anyhow::Result<()> {
        sleep_until(self.last_wake + MIN_INTERVAL).await;
        match &mut self.events {
            Some(events) => {
                let mut next = events.next().await;
                let gather_until = Instant::now() + MIN_INTERVAL;
                // One list covers all the events that have arrived.
                while matches!(next, Some(Ok(_)))
                    && Instant::now() < gather_until
                    && let Ok(later) = timeout(GATHER_FOR, events.next()).await
                {
                    next = later;
                }
                self.events.take_if(|_| !matches!(next, Some(Ok(_))));
            }
            None => self.reconnect().await?,
        }
        self.last_wake = Instant::now();
        Ok(())
    }

    async fn reconnect(&mut self) -> anyhow::Result<()> {
        while self.events.is_none() {
            sleep(RECONNECT_INTERVAL).await;
            // A node that has been started again may listen on another port.
            if let Ok(client) = self.source.connection.client() {
                let outcome = open_events(self.source, &client).await;
                self.events = self.unless_away(outcome)?;
                self.client = client;
            }
        }
        Ok(())
    }
}

async fn open_events(source: &SourceFlags, client: &Client) -> anyhow::Result<Chunks> {
    client
        .download(&format!("{}/changes", source.base_path()), &[])
        .await
}
