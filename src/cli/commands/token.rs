//! `loggia token` creates, lists and revokes tokens. It opens the database itself, so no service
//! needs to be running.

use clap::{Args, Subcommand};

use crate::{
    cli::{
        flags::AdminFlags,
        output::{Cell, local_time, print_json, print_table},
    },
    store::access::{Admin, Name, Role, Token},
    support::time::{Period, Time},
};

#[derive(Args)]
pub(crate) struct TokenCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: AdminFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Create a token, and print it. It is never shown again
    Create {
        /// The token's role: read or admin
        #[arg(long, env = "LOGGIA_ROLE")]
        role: Role,
        /// Let a read token read only this workspace
        #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
        workspace: Option<Name>,
        /// How long the token lasts, such as 12h or 30d [default: until it is revoked]
        #[arg(long, env = "LOGGIA_EXPIRES", value_name = "PERIOD")]
        expires: Option<Period>,
    },
    /// List the org's tokens
    List,
    /// Revoke a token, by its id
    Revoke { id: String },
}

impl TokenCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { action, flags } = self;
        flags
            .with_admin(async |admin| action.run(admin, &flags).await)
            .await
    }
}

impl Action {
    async fn run(self, admin: &Admin, flags: &AdminFlags) -> anyhow::Result<()> {
        match self {
            Self::Create {
                role,
                workspace,
                expires,
            } => {
                let expires_at = expires.map(Period::after_now);
                let issued = admin
                    .create_token(role, workspace.as_ref(), expires_at)
                    .await?;
                flags.print_token(&issued)
            }
            Self::List => {
                let tokens = admin.tokens().await?;
                if flags.output.json {
                    return tokens.iter().try_for_each(print_json);
                }
                let rows = tokens.iter().map(table_row).collect();
                print_table(&["ID", "ROLE", "WORKSPACE", "CREATED", "STATUS"], rows)
            }
            Self::Revoke { id } => Ok(admin.revoke_token(&id).await?),
        }
    }
}

fn table_row(token: &Token) -> Vec<Cell> {
    let date = |time| local_time(time, "%Y-%m-%d %H:%M");
    let status = match (token.revoked_at, token.expires_at) {
        (Some(revoked), _) => format!("revoked {}", date(revoked)),
        (None, Some(expiry)) if token.is_valid(Time::now()) => format!("expires {}", date(expiry)),
        (None, Some(expiry)) => format!("expired {}", date(expiry)),
        (None, None) => "valid".into(),
    };
    let workspace = token.workspace.as_ref().map_or("all", Name::as_str);
    vec![
        Cell::plain(&token.id),
        Cell::plain(token.role.name()),
        Cell::plain(workspace),
        Cell::plain(date(token.created_at)),
        Cell::plain(status),
    ]
}
