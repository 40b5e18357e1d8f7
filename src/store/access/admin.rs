//! Changes to one org's workspaces and tokens, from the command line or a running service.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Name, Role, Secret, Token, Workspace, WorkspaceKind, endpoint, workspace::no_such_workspace,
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

/// The first statement of every change, which also puts changes in order.
pub(super) const RAISE_REVISION: &str = "UPDATE access_revision SET revision = revision + 1";

pub(crate) struct Admin {
    pub db: Db,
    pub audit: Audit,
    /// Its org is the one that is changed.
    pub actor: Actor,
}

/// The only time that a token is shown.
#[derive(Serialize, ToSchema)]
pub(crate) struct Issued {
    /// The workspace's id, or the token's.
    pub id: String,
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub token: Secret,
}

fn reveal<S: serde::Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.reveal())
}

impl Admin {
    fn org(&self) -> &str {
        &self.actor.org
    }

    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        super::workspaces_of(&self.db, self.org()).await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let rows = self
            .db
            .rows(sql!(
                "SELECT * FROM tokens WHERE org = $1 ORDER BY created_at, id",
                self.org()
            ))
            .await?;
        rows.iter().map(Token::from_row).collect()
    }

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
            "INSERT INTO workspaces (uid, org, id, kind, cwd, runtime, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
            &uid,
            self.org(),
            id.as_str(),
            kind.name(),
            cwd,
            runtime,
            Time::now(),
        );
        let (issued, issue) = self.issue(Role::Workspace, Some((id, &uid)), None);
        // Services must hear of it, but a lease on it can only be newer than this, and must not end.
        let note = sql!(
            "INSERT INTO access_changes SELECT revision, 'added:' || uid FROM access_revision, workspaces WHERE uid = $1",
            &uid
        );
        if !self.change(vec![add, note, issue]).await? {
            return Err(Code::BadRequest.with(format!(
                "The org {} already has a workspace {id}; choose another id, or rotate its token.",
                self.org()
            )));
        }
        self.record("workspace.added", Some(id), Some(&issued.id))
            .await?;
        Ok(Issued {
            id: id.to_string(),
            ..issued
        })
    }

    /// Replaces the workspace's own token. Read tokens that name it go on working.
    pub async fn rotate_workspace(&self, id: &Name) -> Result<Issued> {
        let workspace = self.workspace(id).await?;
        let (issued, issue) = self.issue(Role::Workspace, Some((id, &workspace.uid)), None);
        let mut statements =
            self.revoke_where("workspace = $2 AND role = 'workspace'", id.as_str());
        // The old token chose the node's URL, so the new one is not sent there.
        statements.extend([
            sql!("DELETE FROM endpoints WHERE workspace = $1", &workspace.uid),
            record_change(&endpoint::subject(&workspace.uid)),
            issue,
        ]);
        self.change(statements).await?;
        self.record("workspace.rotated", Some(id), Some(&issued.id))
            .await?;
        Ok(Issued {
            id: id.to_string(),
            ..issued
        })
    }

    /// Revokes every token that names it, so that none works for a later workspace of that id.
    pub async fn remove_workspace(&self, id: &Name) -> Result<()> {
        let Workspace { uid, kind, .. } = self.workspace(id).await?;
        let mut statements = self.revoke_where("workspace = $2", id.as_str());
        statements.extend([
            record_change(&uid),
            record_change(&endpoint::subject(&uid)),
            sql!("DELETE FROM workspaces WHERE uid = $1", &uid),
        ]);
        statements.extend(
            (kind == WorkspaceKind::Local).then(|| sql!("DELETE FROM feeds WHERE feed = $1", &uid)),
        );
        self.change(statements).await?;
        self.record("workspace.removed", Some(id), None).await
    }

    pub async fn create_token(
        &self,
        role: Role,
        workspace: Option<&Name>,
        expires_at: Option<Time>,
    ) -> Result<Issued> {
        let uid = match (role, workspace) {
            (Role::Workspace, _) => {
                return Err(Code::BadRequest.with("Give read or admin; a workspace's own token comes from adding or rotating it.").for_field("role"));
            }
            (Role::Admin, Some(_)) => {
                return Err(Code::BadRequest
                    .with(
                        "An admin token covers its whole org; only a read token names a workspace.",
                    )
                    .for_field("workspace"));
            }
            (_, Some(id)) => Some(self.workspace(id).await?.uid),
            (_, None) => None,
        };
        let (issued, issue) = self.issue(role, workspace.zip(uid.as_deref()), expires_at);
        self.change(vec![issue]).await?;
        self.record("token.created", workspace, Some(&issued.id))
            .await?;
        Ok(issued)
    }

    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        if !self.change(self.revoke_where("id = $2", id)).await? {
            return Err(Code::NotFound.with(format!("The org {} has no such token that is not revoked already; give an id from the list of tokens.", self.org())));
        }
        self.record("token.revoked", None, Some(id)).await
    }

    async fn workspace(&self, id: &Name) -> Result<Workspace> {
        super::workspace_named(&self.db, self.org(), id)
            .await?
            .ok_or_else(|| no_such_workspace(self.org(), id))
    }

    /// A token for a workspace, given by id and uid, is stored only while that very workspace exists.
    fn issue(
        &self,
        role: Role,
        workspace: Option<(&Name, &str)>,
        expires_at: Option<Time>,
    ) -> (Issued, Statement) {
        let issued = Issued {
            id: format!("tok_{}", random::id()),
            token: Secret::generate(),
        };
        let insert = sql!(
            "INSERT INTO tokens (id, hash, org, role, workspace, created_at, expires_at) SELECT $1, $2, $3, $4, $5, $6, $7
             WHERE $5 IS NULL OR EXISTS (SELECT 1 FROM workspaces WHERE uid = $8)",
            &issued.id, issued.token.hash().hex(), self.org(), role.name(), workspace.map(|(id, _)| id.as_str()), Time::now(), expires_at,
            workspace.map(|(_, uid)| uid),
        );
        (issued, insert)
    }

    fn revoke_where(&self, condition: &'static str, value: &str) -> Vec<Statement> {
        let chosen = format!("org = $1 AND revoked_at IS NULL AND {condition}");
        vec![
            Statement::assembled(format!("INSERT INTO access_changes SELECT revision, id FROM access_revision, tokens WHERE {chosen}")).bind(self.org()).bind(value),
            Statement::assembled(format!("UPDATE tokens SET revoked_at = $3 WHERE {chosen}")).bind(self.org()).bind(value).bind(Time::now()),
        ]
    }

    /// Whether the statements changed anything.
    async fn change(&self, mut statements: Vec<Statement>) -> Result<bool> {
        statements.insert(0, sql!(RAISE_REVISION));
        Ok(self.db.commit(Durability::PowerLoss, statements).await? > 1)
    }

    async fn record(
        &self,
        event: &str,
        workspace: Option<&Name>,
        token: Option<&str>,
    ) -> Result<()> {
        let subject = Subject {
            workspace: workspace.map(Name::to_string),
            token_id: token.map(Into::into),
            ..Subject::default()
        };
        self.audit
            .record(Event::new(event, self.actor.clone(), subject))
            .await
    }
}

/// Ends every service's lease on the subject.
pub(super) fn record_change(subject: &str) -> Statement {
    sql!(
        "INSERT INTO access_changes SELECT revision, $1 FROM access_revision",
        subject
    )
}
