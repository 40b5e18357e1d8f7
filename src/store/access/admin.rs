//! Changes one org's workspaces and tokens, for the command line or for a running service.

use super::{
    Issued, Name, NewToken, Role, Token, Workspace, WorkspaceKind,
    change_log::{self, endpoint_subject},
    error::AccessError,
};
use crate::{
    ingest::harness,
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::{Db, Statement, sql},
    },
    support::{
        error::{Code, Result},
        random,
        time::Time,
    },
};

pub(crate) struct Admin {
    db: Db,
    pub audit: Audit,
    /// Who is making the changes. They apply to this actor's org.
    pub actor: Actor,
    /// When the actor's own token expires, if it does.
    expires_at: Option<Time>,
}

impl Admin {
    /// `expires_at` is when the actor's own token expires.
    pub fn new(db: &Db, audit: Audit, actor: Actor, expires_at: Option<Time>) -> Self {
        Self {
            db: db.for_org(&actor.org),
            audit,
            actor,
            expires_at,
        }
    }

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
        let (issued, insert) = self.generate_workspace_token(id, &uid);
        let log = change_log::record_added_workspace(&uid);
        let event = self.event("workspace.added", Some(id), Some(&issued.id));
        if !self.commit(vec![add, log, insert], event).await? {
            return Err(Code::BadRequest.with(format!(
                "The org {} already has a workspace {id}; choose another id, or rotate its token.",
                self.org()
            )));
        }
        Ok(Issued {
            id: id.to_string(),
            ..issued
        })
    }

    /// Replaces the workspace's own token. Other tokens that name the workspace keep working.
    pub async fn rotate_workspace(&self, id: &Name) -> Result<Issued> {
        let workspace = self.workspace(id).await?;
        let (issued, insert) = self.generate_workspace_token(id, &workspace.uid);
        let mut statements =
            self.revoke_where("workspace = $2 AND role = 'workspace'", id.as_str());
        // The old token chose the node's URL, so the new token must not be sent there.
        statements.extend([
            sql!("DELETE FROM endpoints WHERE workspace = $1", &workspace.uid),
            change_log::record(&endpoint_subject(&workspace.uid)),
            insert,
        ]);
        let event = self.event("workspace.rotated", Some(id), Some(&issued.id));
        self.commit(statements, event).await?;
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
        let event = self.event("workspace.removed", Some(id), None);
        self.commit(statements, event).await?;
        Ok(())
    }

    /// Makes a token. Unless it can only push, it expires no later than the actor's own, so that
    /// nobody can extend their own access.
    pub async fn create_token(&self, mut new: NewToken) -> Result<Issued> {
        new.validate()?;
        if new.role != Role::Push {
            new.expires_at = new.expires_at.into_iter().chain(self.expires_at).min();
        }
        let workspace = match &new.workspace {
            Some(id) => Some(self.workspace(id).await?),
            None => None,
        };
        let kind = workspace.as_ref().map(|workspace| workspace.kind);
        if new.role == Role::Push && kind != Some(WorkspaceKind::Pushed) {
            let refusal = "Name a workspace that was added with `loggia workspace add ID --push`.";
            return Err(Code::BadRequest.with(refusal).for_field("workspace"));
        }
        let uid = workspace.as_ref().map(|workspace| workspace.uid.as_str());
        let (issued, insert) = new.generate(self.org(), uid);
        let event = self.event("token.created", new.workspace.as_ref(), Some(&issued.id));
        if !self.commit(vec![insert], event).await? {
            return Err(Code::NotFound.with("That workspace has just been removed."));
        }
        Ok(issued)
    }

    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        let event = self.event("token.revoked", None, Some(id));
        if !self.commit(self.revoke_where("id = $2", id), event).await? {
            return Err(Code::NotFound.with(format!(
                "The org {} has no such token that is not revoked already; \
                 give an id from the list of tokens.",
                self.org()
            )));
        }
        Ok(())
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

    fn generate_workspace_token(&self, id: &Name, uid: &str) -> (Issued, Statement) {
        let new = NewToken {
            workspace: Some(id.clone()),
            ..NewToken::with_role(Role::Workspace)
        };
        new.generate(self.org(), Some(uid))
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

    async fn commit(&self, statements: Vec<Statement>, event: Event) -> Result<bool> {
        change_log::commit(&self.db, &self.audit, statements, event).await
    }

    fn event(&self, event: &str, workspace: Option<&Name>, token_id: Option<&str>) -> Event {
        let subject = Subject {
            workspace: workspace.map(Name::to_string),
            token_id: token_id.map(Into::into),
            ..Subject::default()
        };
        Event::new(event, self.actor.clone(), subject)
    }
}
