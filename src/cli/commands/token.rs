//! `loggia token` creates, lists and revokes tokens. It opens the database itself, so no service
//! needs to be running.

use clap::{Args, Subcommand};

use crate::{
    cli::{
        flags::AdminFlags,
        output::{Cell, local_time, print_json, print_table},
    },
    store::access::{Admin, Name, NewToken, Role, Token},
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
        /// The token's role: read, answer, admin or push
        #[arg(long, env = "LOGGIA_ROLE")]
        role: Role,
        /// Whose token it is, or what it is for. Lists and the audit log show it
        #[arg(long, env = "LOGGIA_NAME")]
        name: Option<String>,
        /// The only workspace that a read token reads, or the one that a push token pushes to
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
                name,
                workspace,
                expires,
            } => {
                let token = NewToken {
                    name,
                    workspace,
                    expires_at: expires.map(Period::after_now),
                    ..NewToken::with_role(role)
                };
                flags.print_token(&admin.create_token(token).await?)
            }
            Self::List => {
                let tokens = admin.tokens().await?;
                if flags.output.json {
                    return tokens.iter().try_for_each(print_json);
                }
                let rows = tokens.iter().map(table_row).collect();
                print_table(
                    &["ID", "ROLE", "WORKSPACE", "CREATED", "STATUS", "NAME"],
                    rows,
                )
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
        Cell::plain(token.name.as_deref().unwrap_or_default()),
    ]
}
