//! Single-use sign-in codes, which give a browser a token of its own.
//!
//! An admin makes a code for a link, or single sign-on makes one for a person. The codes are kept
//! in the database, so that any replica can redeem one.

use super::{Issued, NewToken, Role, Secret, Token};
use crate::{
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::{Db, Durability, Statement, sql},
    },
    support::{
        error::{Code, Result},
        random,
        time::{Period, Time},
    },
};

const CODE_LIFETIME: Period = Period(60 * 60 * 1000);
const TOKEN_LIFETIME: Period = Period(30 * 24 * 60 * 60 * 1000);
/// The browser trades such a code at once.
const SIGN_ON_CODE_LIFETIME: Period = Period(60 * 1000);
const SIGN_ON_TOKEN_LIFETIME: Period = Period(12 * 60 * 60 * 1000);
/// The actor of the event that records a token from single sign-on.
const SIGN_ON_ACTOR: &str = "sign-on";

/// What a valid code can be traded for.
struct Offer {
    token: NewToken,
    /// Who made the code.
    actor: Actor,
    delete_code: Statement,
}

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
    db.for_org(&by.org)
        .commit(Durability::Crash, statements)
        .await?;
    Ok(code)
}

/// Creates a code for a person whom the identity provider has vouched for.
pub(crate) async fn create_sign_on_code(
    db: &Db,
    org: &str,
    role: Role,
    name: &str,
) -> Result<String> {
    let code = hex::encode(random::bytes::<16>());
    let statements = vec![
        sql!(
            "DELETE FROM sign_on_codes WHERE expires_at < $1",
            Time::now()
        ),
        sql!(
            "INSERT INTO sign_on_codes (hash, org, role, name, expires_at) VALUES ($1, $2, $3, $4, $5)",
            Secret::new(&code).hash().hex(),
            org,
            role.name(),
            name,
            SIGN_ON_CODE_LIFETIME.after_now(),
        ),
    ];
    db.for_org(org)
        .commit(Durability::Crash, statements)
        .await?;
    Ok(code)
}

/// Exchanges a code of either kind for a new token.
pub(crate) async fn redeem_sign_in_code(
    db: &Db,
    audit: &Audit,
    code: &str,
    address: Option<String>,
) -> Result<Issued> {
    let refusal = || {
        Code::Unauthorized.with(
            "This sign-in link was used already, or is too old; sign in again, or `loggia open` makes another.",
        )
    };
    let db = db.for_anyone();
    let hash = Secret::new(code).hash().hex();
    let offer = match find_link_offer(&db, &hash).await? {
        Some(offer) => offer,
        None => find_sign_on_offer(&db, &hash).await?.ok_or_else(refusal)?,
    };
    let (issued, insert) = offer.token.generate(&offer.actor.org, None);
    let mut transaction = db.begin().await?;
    // If two requests race with the same code, only the one that deletes the row succeeds.
    if transaction.execute(vec![offer.delete_code]).await? != 1 {
        return Err(refusal());
    }
    transaction.run(insert).await?;
    let subject = Subject {
        token_id: Some(issued.id.clone()),
        ..Subject::default()
    };
    let event = Event::new(
        "token.created",
        Actor {
            address,
            ..offer.actor
        },
        subject,
    );
    audit.commit_with(transaction, event).await?;
    Ok(issued)
}

/// A link gives an admin token that has the name of the one that made it, and expires no later.
async fn find_link_offer(db: &Db, hash: &str) -> Result<Option<Offer>> {
    let now = Time::now();
    let select = sql!(
        "SELECT tokens.* FROM tokens JOIN sign_in_codes AS codes ON codes.token = tokens.id
         WHERE codes.hash = $1 AND codes.expires_at > $2",
        hash,
        now,
    );
    let row = db.optional_row(select).await?;
    let creator = row.as_ref().map(Token::from_row).transpose()?;
    Ok(creator
        .filter(|creator| creator.is_valid(now))
        .map(|creator| Offer {
            actor: creator.actor(),
            token: NewToken {
                name: creator.name,
                expires_at: creator
                    .expires_at
                    .into_iter()
                    .chain([TOKEN_LIFETIME.after_now()])
                    .min(),
                is_from_sign_in: true,
                ..NewToken::with_role(Role::Admin)
            },
            delete_code: sql!("DELETE FROM sign_in_codes WHERE hash = $1", hash),
        }))
}

async fn find_sign_on_offer(db: &Db, hash: &str) -> Result<Option<Offer>> {
    let select = sql!(
        "SELECT * FROM sign_on_codes WHERE hash = $1 AND expires_at > $2",
        hash,
        Time::now()
    );
    let Some(row) = db.optional_row(select).await? else {
        return Ok(None);
    };
    let name: Option<String> = row.get("name")?;
    Ok(Some(Offer {
        actor: Actor {
            org: row.get("org")?,
            name: name.clone(),
            ..Actor::named(SIGN_ON_ACTOR)
        },
        token: NewToken {
            name,
            expires_at: Some(SIGN_ON_TOKEN_LIFETIME.after_now()),
            is_from_sign_in: true,
            ..NewToken::with_role(row.get::<String>("role")?.parse()?)
        },
        delete_code: sql!("DELETE FROM sign_on_codes WHERE hash = $1", hash),
    }))
}
