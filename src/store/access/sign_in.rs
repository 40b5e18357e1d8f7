//! Single-use codes, which give a browser a token of its own. They are stored, so any replica takes one.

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

const CODE_LASTS: Period = Period(60 * 60 * 1000);
const TOKEN_LASTS: Period = Period(30 * 24 * 60 * 60 * 1000);

/// Only an admin makes one, since any other could outlast its own revocation that way.
pub(crate) async fn make_code(db: &Db, by: &Token) -> Result<String> {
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
            CODE_LASTS.after_now(),
        ),
    ];
    db.commit(Durability::Crash, statements).await.map(|_| code)
}

/// The new token expires no later than the one that made the code.
pub(crate) async fn redeem_code(
    db: &Db,
    audit: &Audit,
    code: &str,
    address: Option<String>,
) -> Result<Issued> {
    let (hash, now) = (Secret::new(code).hash().hex(), Time::now());
    let find = sql!(
        "SELECT tokens.* FROM tokens JOIN sign_in_codes AS codes ON codes.token = tokens.id WHERE codes.hash = $1 AND codes.expires_at > $2",
        &hash,
        now,
    );
    let maker = db
        .rows(find)
        .await?
        .first()
        .map(Token::from_row)
        .transpose()?;
    let spend = vec![sql!("DELETE FROM sign_in_codes WHERE hash = $1", &hash)];
    match maker.filter(|maker| maker.is_valid(now)) {
        Some(maker) if db.commit(Durability::PowerLoss, spend).await? == 1 => {
            let expiry = maker.expires_at.into_iter().chain([TOKEN_LASTS.after_now()]).min();
            let actor = Actor { org: maker.org, name: maker.id, address };
            Admin { db: db.clone(), audit: audit.clone(), actor }.create_token(Role::Admin, None, expiry).await
        }
        _ => Err(Code::Unauthorized.with("This sign-in link was used already, or is over an hour old; `loggia open` makes another.")),
    }
}
