//! Records the URL that a remote workspace's node registers, and notices a second node that claims
//! the same workspace.

use std::time::Duration;

use reqwest::{StatusCode, header};

use super::Gateway;
use crate::{
    fleet::protocol::{VIA, routes::NodeRoute},
    store::{
        access::{Access, Endpoint, Secret, Workspace},
        audit::{Actor, Audit, Event, Subject},
    },
    support::error::Result,
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// An authorised request to register an endpoint.
pub(crate) struct EndpointRegistration<'a> {
    pub workspace: &'a Workspace,
    pub endpoint: Endpoint,
    /// The workspace's token, with which the request was made.
    pub token: &'a Secret,
    pub actor: Actor,
}

impl Gateway {
    /// Stores the endpoint in place of any earlier one. Returns the earlier one's URL if its node
    /// is still serving the workspace.
    pub async fn register(
        &self,
        access: &Access,
        audit: &Audit,
        request: EndpointRegistration<'_>,
    ) -> Result<Option<String>> {
        let EndpointRegistration {
            workspace,
            endpoint,
            token,
            actor,
        } = request;
        let db = self.archive.db.for_org(&workspace.org);
        let conflict_url = match Endpoint::find(&db, &workspace.uid).await? {
            // Nodes repeat their registration on a timer, so only a change is written.
            Some(stored) if stored.is_same_as(&endpoint) => return Ok(None),
            Some(stored) if self.is_another_live_node(&stored, &endpoint, token).await => {
                Some(stored.url)
            }
            _ => None,
        };
        if let Some(other) = &conflict_url {
            tracing::warn!(
                "two nodes are joined as the workspace {} of the org {}, at {other} and at {}, \
                 and only one is read at a time; stop one, or give it a workspace of its own",
                workspace.id,
                workspace.org,
                endpoint.url
            );
        }
        let subject = Subject {
            workspace: Some(workspace.id.to_string()),
            ..Subject::default()
        };
        let event = Event::new("workspace.registered", actor, subject);
        endpoint
            .save(&db, audit, &workspace.uid, conflict_url.as_deref(), event)
            .await?;
        access.refresh().await;
        Ok(conflict_url)
    }

    /// A node that restarts makes a new read key, so only another node still accepts the old one.
    async fn is_another_live_node(
        &self,
        stored: &Endpoint,
        new: &Endpoint,
        token: &Secret,
    ) -> bool {
        let route = match stored.protocol {
            Some(_) => NodeRoute::List,
            // A server that is not loggia may go on accepting its earlier keys.
            None if stored.url == new.url => return false,
            None => NodeRoute::Feed,
        };
        let Ok(request) = self
            .upstream_client
            .get(&format!("{}{}", stored.url, route.path()))
        else {
            return false;
        };
        let request = request
            .query(&[("limit", 1)])
            .bearer_auth(stored.read_key.as_ref().unwrap_or(token).reveal())
            .header(header::VIA, VIA)
            .timeout(PROBE_TIMEOUT);
        request
            .send()
            .await
            .is_ok_and(|answer| answer.status() == StatusCode::OK)
    }
}
