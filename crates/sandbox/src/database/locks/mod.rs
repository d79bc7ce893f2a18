//! Locks on tables: a role without the right. The server holds them, so it doesn't matter how a statement is written.

mod bounds;
mod plan;
mod share;
mod survey;

use std::collections::HashMap;

use turncoat_core::Access;

use super::psql::Psql;
use crate::Error;
use bounds::Bounds;
pub use plan::{Plan, Reach};
use plan::{Planner, short_digest};
use survey::{Object, Survey};

/// Of every role that Turncoat makes.
const PREFIX: &str = "turncoat_";
const MOST_SHOWN: usize = 10;

/// A server's role. Roles belong to the whole cluster, so it names the database too.
pub fn role_name(database: &str, server: &str) -> String {
    let name = format!("{database}_{server}");
    let is_plain = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || *c == '_';
    match name.len() <= 24 && name.chars().all(|c| is_plain(&c)) {
        true => format!("{PREFIX}{name}"),
        false => {
            format!("{PREFIX}{}_{}", name.chars().filter(is_plain).take(15).collect::<String>(), short_digest(&name))
        }
    }
}

#[derive(Clone, Copy)]
pub struct Locks<'a> {
    /// The application's role. The agent's gets no right that this one lacks.
    pub app: &'a str,
    /// The agent's.
    pub role: &'a str,
    pub locked: &'a [(Access, &'a str)],
}

impl<'a> Locks<'a> {
    /// Whose it would be with no locks.
    fn first_owner(&self, object: &'a Object) -> &'a str {
        if object.owner == self.role { self.app } else { self.holder_for(&object.owner).unwrap_or(&object.owner) }
    }

    /// The owner that a role holds objects for.
    fn holder_for(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(self.role)?.strip_prefix("_for_")
    }

    /// It only reads.
    pub async fn plan(&self, psql: &mut Psql, reach: Reach) -> Result<Plan, Error> {
        Planner::new(&Survey::take(psql, self.app, self.role).await?, self).lock(reach)
    }

    pub async fn plan_removal(&self, psql: &mut Psql) -> Result<Plan, Error> {
        Ok(Planner::new(&Survey::take(psql, self.app, self.role).await?, self).unlock())
    }

    /// All of it or none. It is kept only if the role then lacks the rights, and the application has lost none.
    pub async fn apply(&self, psql: &mut Psql, plan: &Plan, more: &str) -> Result<(), Error> {
        let before = Survey::take(psql, self.app, self.role).await?;
        // Waiting for a lock would hold up every query behind it.
        psql.run(&format!("BEGIN; SET LOCAL lock_timeout = '5s';\n{}\n{more}", plan.statements.join("\n"))).await?;
        let after = Survey::take(psql, self.app, self.role).await?;
        self.check(&after)?;
        let now: HashMap<_, _> = after.objects.iter().map(|object| (object.id, object)).collect();
        let has_lost = |was: &&Object| {
            now.get(&was.id).is_some_and(|now| {
                was.is_apps && !now.is_apps || was.apps_rights.iter().any(|right| !now.apps_rights.contains(right))
            })
        };
        match before.objects.iter().find(has_lost) {
            Some(lost) => Err(Error(format!("`{}` would lose a right on the {}", self.app, lost.title()))),
            None => psql.run("COMMIT;").await,
        }
    }

    pub async fn verify(&self, psql: &mut Psql) -> Result<(), Error> {
        self.check(&Survey::take(psql, self.app, self.role).await?)
    }

    fn check(&self, survey: &Survey) -> Result<(), Error> {
        let mut breaches = Bounds::new(survey, self.locked, survey.those(|object| object.is_own)).breaches();
        if breaches.is_empty() {
            return Ok(());
        }
        if breaches.len() > MOST_SHOWN {
            let more = breaches.split_off(MOST_SHOWN).len();
            breaches.push(format!("and {more} more"));
        }
        Err(Error(format!("the role `{}` can reach a locked table:\n- {}", self.role, breaches.join("\n- "))))
    }
}
