//! Single-use sign-in codes, which give a browser a token of its own.
//!
//! The codes are kept in the database, so that any replica can redeem one.

use super::{Admin, Issued, Role, Secret, Token};
use crate::{
    store::{
        audit::{Actor, Audit},
        db::{Db, Durability, sql},
    },
    support::{
        error::{Code, Result},
        random,
        time::{Period, Time},
    },
};

const CODE_LIFETIME: Period = Period(60 * 60 * 1000);
const TOKEN_LIFETIME: Period = Period(30 * 24 * 60 * 60 * 1000);

/// Creates a sign-in code. Only an admin may do so, because any other caller could use one to keep
/// access after its own token was revoked.
pub(crate) async fn create_sign_in_code(db: &Db, by: &Token) -> Result<String> {
    if by.role != Role::Admin {
        return Err(Code::Forbidden.with(
            "Only an admin's token makes a sign-in link; paste this one into the dashboard.",
        ));
    }
    let code = hex::encode(random::bytes::<16>());
    let statements = vec![
        sql!(
            "DELETE FROM sign_in_codes WHERE expires_at < $1",
            Time::now()
        ),
        sql!(
            "INSERT INTO sign_in_codes (hash, token, expires_at) VALUES ($1, $2, $3)",
            Secret::new(&code).hash().hex(),
            &by.id,
            CODE_LIFETIME.after_now(),
        ),
    ];
    db.commit(Durability::Crash, statements).await?;
    Ok(code)
}

/// Exchanges a code for a new admin token, which expires no later than the one that made the code.
pub(crate) async fn redeem_sign_in_code(
    db: &Db,
    audit: &Audit,
    code: &str,
    address: Option<String>,
) -> Result<Issued> {
    let Some(creator) = consume_code(db, code).await? else {
        return Err(Code::Unauthorized.with(
            "This sign-in link was used already, or is over an hour old; \
             `loggia open` makes another.",
        ));
    };
    let mut expires_at = TOKEN_LIFETIME.after_now();
    if let Some(creator_expires_at) = creator.expires_at {
        expires_at = expires_at.min(creator_expires_at);
    }
    let admin = Admin {
        db: db.clone(),
        audit: audit.clone(),
        actor: Actor {
            org: creator.org,
            name: creator.id,
            address,
        },
    };
    admin
        .create_token(Role::Admin, None, Some(expires_at))
        .await
}

/// Deletes a code and returns the token that made it, provided that both are still valid.
async fn consume_code(db: &Db, code: &str) -> Result<Option<Token>> {
    let hash = Secret::new(code).hash().hex();
    let now = Time::now();
    let select = sql!(
        "SELECT tokens.* FROM tokens JOIN sign_in_codes AS codes ON codes.token = tokens.id
         WHERE codes.hash = $1 AND codes.expires_at > $2",
        &hash,
        now,
    );
    let Some(row) = db.optional_row(select).await? else {
        return Ok(None);
    };
    let creator = Token::from_row(&row)?;
    if !creator.is_valid(now) {
        return Ok(None);
    }
    // If two requests race with the same code, only the one that deletes the row succeeds.
    let delete = sql!("DELETE FROM sign_in_codes WHERE hash = $1", &hash);
    let deleted = db.commit(Durability::PowerLoss, vec![delete]).await?;
    Ok((deleted == 1).then_some(creator))
}
