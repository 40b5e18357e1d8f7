//! The rules of `--oidc-allow`, which say who may sign in and with which role.

use std::str::FromStr;

use super::person::Person;
use crate::store::{
    access::{Name, Role},
    audit::Actor,
};

#[derive(Clone)]
pub(crate) struct Rule {
    org: Name,
    role: Role,
    who: Who,
}

#[derive(Clone)]
enum Who {
    Address(String),
    Domain(String),
    Group(String),
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "give ROLE=WHO or ORG/ROLE=WHO, where ROLE is read, answer or admin, \
            and WHO is an address, an @domain or a group:NAME";
        let (grant, who) = text.trim().split_once('=').ok_or(FORM)?;
        let (org, role) = grant.split_once('/').unwrap_or((Actor::DEFAULT_ORG, grant));
        let who = match (who.strip_prefix("group:"), who.rsplit_once('@')) {
            (Some(""), _) | (None, None | Some((_, ""))) => return Err(FORM),
            (Some(group), _) => Who::Group(group.into()),
            (None, _) if who.contains('*') => return Err(FORM),
            (None, Some(("", domain))) => Who::Domain(domain.into()),
            (None, Some(_)) => Who::Address(who.into()),
        };
        let role = role
            .parse()
            .ok()
            .filter(|role| matches!(role, Role::Read | Role::Answer | Role::Admin));
        Ok(Self {
            org: org.parse().map_err(|_| FORM)?,
            role: role.ok_or(FORM)?,
            who,
        })
    }
}

impl Rule {
    pub(super) fn names_a_group(&self) -> bool {
        matches!(self.who, Who::Group(_))
    }

    /// Only ASCII letters are compared without case, since some others fold into ASCII ones.
    fn matches(&self, person: &Person) -> bool {
        let address = person.verified_email.as_deref().unwrap_or_default();
        match &self.who {
            Who::Address(allowed) => address.eq_ignore_ascii_case(allowed),
            Who::Domain(allowed) => address
                .rsplit_once('@')
                .is_some_and(|(_, domain)| domain.eq_ignore_ascii_case(allowed)),
            Who::Group(allowed) => person.groups.contains(allowed),
        }
    }
}

/// Returns the org of the first rule that matches the person, and the highest role that any rule
/// gives the person there.
pub(super) fn grant<'a>(rules: &'a [Rule], person: &Person) -> Option<(&'a Name, Role)> {
    let mut matching = rules.iter().filter(|rule| rule.matches(person)).peekable();
    let org = &matching.peek()?.org;
    let roles = matching
        .filter(|rule| rule.org == *org)
        .map(|rule| rule.role);
    Some((org, roles.max()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(address: Option<&str>, groups: &[&str]) -> Option<String> {
        let rules = [
            "read=@corp.example",
            "admin=lead@corp.example",
            "acme/read=group:Acme staff",
            "acme/admin=group:ops",
        ];
        let rules = rules.map(|rule| rule.parse().unwrap());
        let person = Person {
            verified_email: address.map(Into::into),
            groups: groups.iter().map(|group| (*group).into()).collect(),
            ..Person::default()
        };
        grant(&rules, &person).map(|(org, role)| format!("{org}/{}", role.name()))
    }

    #[test]
    fn a_person_gets_the_highest_role_in_the_first_org_that_admits_them() {
        assert_eq!(
            outcome(Some("dev@CORP.example"), &["ops"]).unwrap(),
            "default/read"
        );
        assert_eq!(
            outcome(Some("Lead@corp.example"), &[]).unwrap(),
            "default/admin"
        );
        assert_eq!(outcome(None, &["Acme staff", "ops"]).unwrap(), "acme/admin");
    }

    #[test]
    fn a_similar_address_is_refused() {
        for address in [
            "a@evilcorp.example",
            "a@corp.example.evil",
            "a@corp.example@evil",
            "a@sub.corp.example",
            "corp.example",
        ] {
            assert_eq!(outcome(Some(address), &["Ops"]), None, "{address}");
        }
        assert_eq!(outcome(None, &[]), None);
    }

    #[test]
    fn an_unclear_rule_is_refused() {
        for rule in [
            "read",
            "read=",
            "read=@",
            "read=corp.example",
            "read=*@corp.example",
            "read=group:",
            "push=@a.example",
            "a b/read=@a.example",
        ] {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
    }
}
