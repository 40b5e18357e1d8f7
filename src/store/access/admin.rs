//! Changes one org's workspaces and tokens, for the command line or for a running service.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Name, Role, Secret, Token, Workspace, WorkspaceKind,
    change_log::{self, endpoint_subject},
    error::AccessError,
};
use crate::{
    ingest::harness,
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::{Db, Durability, Statement, sql},
    },
    support::{
        error::{Code, Result},
        random,
        time::Time,
    },
};

pub(crate) struct Admin {
    pub db: Db,
    pub audit: Audit,
    /// Who is making the changes. They apply to this actor's org.
    pub actor: Actor,
}

/// A new token. This is the only time that its secret is shown.
#[derive(Serialize, ToSchema)]
pub(crate) struct Issued {
    /// The workspace's id if a workspace was added or rotated, and otherwise the token's id.
    pub id: String,
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub token: Secret,
}

/// A token that has been generated, and the statement that will store it.
struct NewToken {
    issued: Issued,
    insert: Statement,
}

/// Identifies the workspace that a new token is limited to.
#[derive(Clone, Copy)]
struct WorkspaceKey<'a> {
    id: &'a Name,
    uid: &'a str,
}

impl<'a> From<&'a Workspace> for WorkspaceKey<'a> {
    fn from(workspace: &'a Workspace) -> Self {
        Self {
            id: &workspace.id,
            uid: &workspace.uid,
        }
    }
}

fn reveal<S: serde::Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.reveal())
}

impl Admin {
    fn org(&self) -> &str {
        &self.actor.org
    }

    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        Workspace::list_in_org(&self.db, self.org()).await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let select = sql!(
            "SELECT * FROM tokens WHERE org = $1 ORDER BY created_at, id",
            self.org()
        );
        let rows = self.db.rows(select).await?;
        rows.iter().map(Token::from_row).collect()
    }

    /// Adds a workspace, and returns its own token.
    pub async fn add_workspace(
        &self,
        id: &Name,
        kind: WorkspaceKind,
        cwd: Option<String>,
        runtime: Option<Name>,
    ) -> Result<Issued> {
        let runtime = runtime
            .as_ref()
            .map(|given| harness::canonical_runtime(given.as_str()).unwrap_or(given.as_str()));
        let uid = hex::encode(random::bytes::<16>());
        let add = sql!(
            "INSERT INTO workspaces (uid, org, id, kind, cwd, runtime, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
            &uid,
            self.org(),
            id.as_str(),
            kind.name(),
            cwd,
            runtime,
            Time::now(),
        );
        let key = WorkspaceKey { id, uid: &uid };
        let NewToken { issued, insert } = self.generate_token(Role::Workspace, Some(key), None);
        let log = change_log::record_added_workspace(&uid);
        if !self.commit(vec![add, log, insert]).await? {
            return Err(Code::BadRequest.with(format!(
                "The org {} already has a workspace {id}; choose another id, or rotate its token.",
                self.org()
            )));
        }
        self.record_event("workspace.added", Some(id), Some(&issued.id))
            .await?;
        Ok(Issued {
            id: id.to_string(),
            ..issued
        })
    }

    /// Replaces the workspace's own token. Read tokens that name the workspace keep working.
    pub async fn rotate_workspace(&self, id: &Name) -> Result<Issued> {
        let workspace = self.workspace(id).await?;
        let key = WorkspaceKey::from(&workspace);
        let NewToken { issued, insert } = self.generate_token(Role::Workspace, Some(key), None);
        let mut statements =
            self.revoke_where("workspace = $2 AND role = 'workspace'", id.as_str());
        // The old token chose the node's URL, so the new token must not be sent there.
        statements.extend([
            sql!("DELETE FROM endpoints WHERE workspace = $1", &workspace.uid),
            change_log::record(&endpoint_subject(&workspace.uid)),
            insert,
        ]);
        self.commit(statements).await?;
        self.record_event("workspace.rotated", Some(id), Some(&issued.id))
            .await?;
        Ok(Issued {
            id: id.to_string(),
            ..issued
        })
    }

    /// Removes a workspace and revokes every token that names it, so that none of them works for a
    /// later workspace with the same id.
    pub async fn remove_workspace(&self, id: &Name) -> Result<()> {
        let Workspace { uid, kind, .. } = self.workspace(id).await?;
        let mut statements = self.revoke_where("workspace = $2", id.as_str());
        statements.extend([
            change_log::record(&uid),
            change_log::record(&endpoint_subject(&uid)),
            sql!("DELETE FROM workspaces WHERE uid = $1", &uid),
        ]);
        if kind == WorkspaceKind::Local {
            statements.push(sql!("DELETE FROM feeds WHERE feed = $1", &uid));
        }
        self.commit(statements).await?;
        self.record_event("workspace.removed", Some(id), None).await
    }

    pub async fn create_token(
        &self,
        role: Role,
        workspace: Option<&Name>,
        expires_at: Option<Time>,
    ) -> Result<Issued> {
        if role == Role::Workspace {
            let refusal =
                "Give read or admin; a workspace's own token comes from adding or rotating it.";
            return Err(Code::BadRequest.with(refusal).for_field("role"));
        }
        if role == Role::Admin && workspace.is_some() {
            let refusal =
                "An admin token covers its whole org; only a read token names a workspace.";
            return Err(Code::BadRequest.with(refusal).for_field("workspace"));
        }
        let found = match workspace {
            Some(id) => Some(self.workspace(id).await?),
            None => None,
        };
        let key = found.as_ref().map(WorkspaceKey::from);
        let NewToken { issued, insert } = self.generate_token(role, key, expires_at);
        self.commit(vec![insert]).await?;
        self.record_event("token.created", workspace, Some(&issued.id))
            .await?;
        Ok(issued)
    }

    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        if !self.commit(self.revoke_where("id = $2", id)).await? {
            return Err(Code::NotFound.with(format!(
                "The org {} has no such token that is not revoked already; \
                 give an id from the list of tokens.",
                self.org()
            )));
        }
        self.record_event("token.revoked", None, Some(id)).await
    }

    async fn workspace(&self, id: &Name) -> Result<Workspace> {
        Workspace::find(&self.db, self.org(), id)
            .await?
            .ok_or_else(|| {
                AccessError::NoSuchWorkspace {
                    org: self.org().into(),
                    id: id.clone(),
                }
                .into()
            })
    }

    /// Generates a token. The statement that stores a workspace's token does nothing if that
    /// workspace has been removed meanwhile, even if a new one has taken its id.
    fn generate_token(
        &self,
        role: Role,
        workspace: Option<WorkspaceKey<'_>>,
        expires_at: Option<Time>,
    ) -> NewToken {
        let issued = Issued {
            id: format!("tok_{}", random::id()),
            token: Secret::generate(),
        };
        let insert = sql!(
            "INSERT INTO tokens (id, hash, org, role, workspace, created_at, expires_at)
             SELECT $1, $2, $3, $4, $5, $6, $7
             WHERE $5 IS NULL OR EXISTS (SELECT 1 FROM workspaces WHERE uid = $8)",
            &issued.id,
            issued.token.hash().hex(),
            self.org(),
            role.name(),
            workspace.map(|workspace| workspace.id.as_str()),
            Time::now(),
            expires_at,
            workspace.map(|workspace| workspace.uid),
        );
        NewToken { issued, insert }
    }

    /// Returns statements that revoke the org's tokens which meet `condition`, and log the change.
    /// The condition refers to `value` as `$2`.
    fn revoke_where(&self, condition: &'static str, value: &str) -> Vec<Statement> {
        let filter = format!("org = $1 AND revoked_at IS NULL AND {condition}");
        let log = Statement::assembled(format!(
            "INSERT INTO access_changes
             SELECT revision, id FROM access_revision, tokens WHERE {filter}"
        ));
        let revoke =
            Statement::assembled(format!("UPDATE tokens SET revoked_at = $3 WHERE {filter}"));
        vec![
            log.bind(self.org()).bind(value),
            revoke.bind(self.org()).bind(value).bind(Time::now()),
        ]
    }

    /// Commits the statements under a new revision, and returns whether they changed any row.
    async fn commit(&self, mut statements: Vec<Statement>) -> Result<bool> {
        statements.insert(0, change_log::raise_revision());
        let changed_rows = self.db.commit(Durability::PowerLoss, statements).await?;
        // Raising the revision always changes one row.
        Ok(changed_rows > 1)
    }

    async fn record_event(
        &self,
        event: &str,
        workspace: Option<&Name>,
        token_id: Option<&str>,
    ) -> Result<()> {
        let subject = Subject {
            workspace: workspace.map(Name::to_string),
            token_id: token_id.map(Into::into),
            ..Subject::default()
        };
        self.audit
            .record(Event::new(event, self.actor.clone(), subject))
            .await
    }
}
