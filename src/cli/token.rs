//! `loggia token`

use clap::{Args, Subcommand};

use super::{
    store::Store,
    terminal::{Cell, local_time, plain, print_json, print_table},
};
use crate::{
    store::access::{Name, Role, Token},
    support::time::{Period, Time},
};

#[derive(Args)]
pub(super) struct Tokens {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    store: Store,
}

#[derive(Subcommand)]
enum Verb {
    /// Make a token, and print it. It is never shown again
    Create {
        /// read or admin
        #[arg(long, env = "LOGGIA_ROLE")]
        role: Role,
        /// Let a read token read only this workspace
        #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
        workspace: Option<Name>,
        /// How long it lasts, such as 12h or 30d [default: until it is revoked]
        #[arg(long, env = "LOGGIA_EXPIRES", value_name = "PERIOD")]
        expires: Option<Period>,
    },
    /// List the org's tokens
    List,
    /// Revoke a token, by its id
    Revoke { id: String },
}

impl Tokens {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { verb, store } = self;
        store
            .administer(async |admin| match verb {
                Verb::Create {
                    role,
                    workspace,
                    expires,
                } => store.print(
                    &admin
                        .create_token(role, workspace.as_ref(), expires.map(Period::after_now))
                        .await?,
                ),
                Verb::List if store.format.json => {
                    admin.tokens().await?.iter().try_for_each(print_json)
                }
                Verb::List => print_table(
                    &["ID", "ROLE", "WORKSPACE", "CREATED", "STATUS"],
                    admin.tokens().await?.iter().map(row).collect(),
                ),
                Verb::Revoke { id } => Ok(admin.revoke_token(&id).await?),
            })
            .await
    }
}

fn row(token: &Token) -> Vec<Cell> {
    let date = |time| local_time(time, "%Y-%m-%d %H:%M");
    let status = match (token.revoked_at, token.expires_at) {
        (Some(revoked), _) => format!("revoked {}", date(revoked)),
        (_, Some(expiry)) => format!(
            "{} {}",
            if token.is_valid(Time::now()) {
                "expires"
            } else {
                "expired"
            },
            date(expiry)
        ),
        _ => "valid".into(),
    };
    let workspace = token.workspace.as_ref().map_or("all", Name::as_str);
    vec![
        plain(&token.id),
        plain(token.role.name()),
        plain(workspace),
        plain(date(token.created_at)),
        plain(status),
    ]
}
