//! The SQL that takes a database from where it stands to its locks, or back.
//!
//! Only an owner can alter or drop an object. So the neighbours pass to a holder: a role that both the agent's role and
//! their owner belong to. The holder's name records the owner, and `ROLE_public` records what PUBLIC had, so a plan
//! needs nothing but the catalogue, and a second one is empty.

use std::collections::{BTreeSet, HashSet};

use sha2::{Digest, Sha256};

use super::bounds::Bounds;
use super::share::share;
use super::survey::{Grant, Id, Kind, Link, Object, Survey};
use super::{Locks, PREFIX};
use crate::Error;
use crate::database::{literal, quoted};

const LONGEST_NAME: usize = 63;

/// What the role may do to the tables that aren't locked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// All that the application's role may.
    Everything,
    /// The same to their rows. Nothing changes owner, and the role can plant no trigger or function.
    Rows,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub statements: Vec<String>,
    /// What else the role can't do, and what stays open.
    pub notes: Vec<String>,
}

impl Plan {
    /// It differs for any other statements.
    pub fn code(&self) -> String {
        short_digest(&self.statements.join("\n"))
    }
}

pub fn short_digest(text: &str) -> String {
    Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Planner<'a> {
    survey: &'a Survey,
    locks: &'a Locks<'a>,
    plan: Plan,
    /// The statements so far that several objects call for.
    made: HashSet<String>,
}

impl Grant {
    fn sql(&self) -> String {
        let column = self.column.as_deref().map(|column| format!(" ({})", quoted(column)));
        format!("{}{}", self.right, column.unwrap_or_default())
    }
}

impl Object {
    fn granted(&self, role: Option<&str>) -> impl Iterator<Item = &Grant> {
        self.grants.iter().filter(move |grant| grant.role.as_deref() == role)
    }

    fn grants_whole(&self, role: Option<&str>, right: &str) -> bool {
        self.granted(role).any(|grant| grant.right == right && grant.column.is_none())
    }
}

fn listed<'a>(grants: impl Iterator<Item = &'a Grant>) -> Option<String> {
    Some(grants.map(Grant::sql).collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
}

impl<'a> Planner<'a> {
    pub fn new(survey: &'a Survey, locks: &'a Locks<'a>) -> Self {
        Self { survey, locks, plan: Plan::default(), made: HashSet::new() }
    }

    pub fn lock(mut self, reach: Reach) -> Result<Plan, Error> {
        let (Locks { app, role, locked }, survey) = (*self.locks, self.survey);
        if survey.role(app).is_none() || app.starts_with(PREFIX) {
            return Err(Error(format!("`{app}` must be the application's own role")));
        }
        if survey.role(role).is_none() {
            self.say(format!("CREATE ROLE {role} LOGIN"));
        }
        // What the role makes is then the application's too.
        self.join(app, role);
        let bounds = match reach {
            Reach::Everything => share(survey, self.locks),
            Reach::Rows => Bounds::new(survey, locked, HashSet::new()),
        };
        let (mut moves, mut kept, ours) = (Vec::new(), Vec::new(), self.schema());
        for object in survey.objects.iter().filter(|object| object.sql != ours && object.name.schema != ours) {
            let is_shared = bounds.own.contains(&object.whole.unwrap_or(object.id));
            let owner = match is_shared {
                true if object.owner == role => role.into(),
                true => self.holder(object)?,
                false => self.locks.first_owner(object).to_owned(),
            };
            if owner != object.owner && object.whole.is_none() && object.kind != Kind::Other {
                self.disarm(object);
                moves.push(format!("ALTER {} {} OWNER TO {}", object.kind.word(), object.sql, quoted(&owner)));
            }
            kept.extend((!is_shared).then_some(object));
            self.plan.notes.extend(bounds.cost(object));
        }
        // A new owner needs its rights on the schema first, and an old one's rights go with the object.
        moves.into_iter().for_each(|statement| self.say(statement));
        for object in kept {
            self.take_from_public(object, &bounds);
            self.set_rights(object, &bounds, reach);
        }
        self.set_triggers(&bounds);
        Ok(self.plan)
    }

    pub fn unlock(mut self) -> Plan {
        let (Locks { app, role, .. }, survey, public) = (*self.locks, self.survey, self.public());
        if self.has_schema() {
            self.say(format!("DROP SCHEMA {} CASCADE", self.schema()));
        }
        for object in &survey.objects {
            if let Some(rights) = listed(object.granted(Some(&public))) {
                self.say(format!("GRANT {rights} ON {} TO PUBLIC", object.target()));
            }
            self.disarm(object);
            if object.owner == role && object.whole.is_none() {
                self.plan.notes.push(format!("the role made the {}, which will be {app}'s: review it", object.title()));
            }
        }
        let heirs = survey.roles.iter().filter_map(|own| match own.name.as_str() {
            name if name == role || name == public => Some((quoted(name), quoted(app))),
            name => Some((quoted(name), quoted(self.locks.holder_for(name)?))),
        });
        let (roles, heirs): (Vec<String>, Vec<String>) = heirs.unzip();
        for (role, heir) in roles.iter().zip(heirs) {
            self.say(format!("REASSIGN OWNED BY {role} TO {heir}"));
        }
        if !roles.is_empty() {
            self.say(format!("DROP OWNED BY {}", roles.join(", ")));
            self.say(format!("DROP ROLE {}", roles.join(", ")));
        }
        self.plan
    }

    /// The role that is to hold an object, with the rights on its schema that an owner needs.
    fn holder(&mut self, object: &Object) -> Result<String, Error> {
        let (role, owner) = (self.locks.role, self.locks.first_owner(object));
        let holder = format!("{role}_for_{owner}");
        if holder.len() > LONGEST_NAME {
            return Err(Error(format!("the name of the role `{owner}` is too long to share its tables")));
        }
        self.join(owner, &holder);
        self.join(role, &holder);
        let schema = self.survey.objects.iter().find(|schema| Some(schema.id) == object.schema);
        if let Some(schema) = schema.filter(|it| it.owner != holder && !it.grants_whole(Some(&holder), "CREATE")) {
            self.once(format!("GRANT USAGE, CREATE ON {} TO {}", schema.target(), quoted(&holder)));
        }
        Ok(holder)
    }

    /// PUBLIC includes the role. Every other role keeps the right, through a group.
    fn take_from_public(&mut self, object: &Object, bounds: &Bounds) {
        let forbidden = object.granted(None).filter(|grant| !bounds.may_have(object, &grant.right));
        let (public, roles) = (self.public(), &self.survey.roles);
        let others =
            roles.iter().filter(|it| !it.is_super && !it.name.starts_with("pg_") && !it.name.starts_with(PREFIX));
        let rights = listed(forbidden);
        if rights.is_some() || self.survey.role(&public).is_some() {
            self.join(self.locks.app, &public);
            others.clone().for_each(|other| self.join(&other.name, &public));
        }
        let Some(rights) = rights else { return };
        let direct = others.filter(|other| !other.inherits).map(|other| format!(", {}", quoted(&other.name)));
        self.say(format!("GRANT {rights} ON {} TO {public}{}", object.target(), direct.collect::<String>()));
        self.say(format!("REVOKE {rights} ON {} FROM PUBLIC", object.target()));
    }

    /// All of the application's rights that the bounds allow, and no others.
    fn set_rights(&mut self, object: &Object, bounds: &Bounds, reach: Reach) {
        let role = self.locks.role;
        // An extension's own tables and functions may act for any role.
        let is_copied = !object.is_restricted && !object.is_installed;
        let is_wanted = |right: &str| {
            is_copied
                && object.apps_rights.iter().any(|apps| apps == right)
                && bounds.may_have(object, right)
                && (reach == Reach::Everything || right != "CREATE")
        };
        let is_own = |name: &&str| *name == role || self.locks.holder_for(name).is_some();
        let grantees: BTreeSet<&str> =
            object.grants.iter().filter_map(|it| it.role.as_deref()).filter(is_own).collect();
        for grantee in grantees {
            if let Some(rights) = listed(object.granted(Some(grantee)).filter(|grant| !is_wanted(&grant.right))) {
                self.say(format!("REVOKE {rights} ON {} FROM {} CASCADE", object.target(), quoted(grantee)));
            }
        }
        let is_missing = |right: &&str| !object.grants_whole(Some(role), right) && !object.grants_whole(None, right);
        let missing: Vec<&str> =
            object.apps_rights.iter().map(String::as_str).filter(|it| is_wanted(it)).filter(is_missing).collect();
        if !missing.is_empty() {
            self.say(format!("GRANT {} ON {} TO {role}", missing.join(", "), object.target()));
        }
    }

    /// A foreign key acts with its table's owner's rights, so only a trigger can tell whose session set it off.
    fn set_triggers(&mut self, bounds: &Bounds) {
        let (role, schema, survey) = (self.locks.role, self.schema(), self.survey);
        if !self.has_schema() {
            let body = "BEGIN RAISE insufficient_privilege USING MESSAGE = 'permission denied for table ' || TG_TABLE_NAME; END";
            self.say(format!("CREATE SCHEMA {schema}"));
            self.say(format!("CREATE FUNCTION {schema}.refuse() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $${body}$$"));
        }
        // A partition has its parent's triggers.
        let under = |parents: &HashSet<Id>| -> HashSet<Id> {
            survey
                .links(Link::Inherits)
                .filter(|(_, parent)| parents.contains(parent))
                .map(|(child, _)| child)
                .collect()
        };
        let (had, gets) = (under(&survey.those(|table| table.has_trigger)), under(&bounds.locked));
        let mut creations = Vec::new();
        for table in &survey.objects {
            let is_own = |inherited: &HashSet<Id>| !table.is_partition || !inherited.contains(&table.id);
            // Triggers fire in the order of their names.
            match (table.has_trigger && is_own(&had), bounds.wants_trigger(table) && is_own(&gets)) {
                (true, false) => self.say(format!("DROP TRIGGER \"!{role}\" ON {}", table.sql)),
                (false, true) => creations.push(format!(
                    "CREATE OR REPLACE TRIGGER \"!{role}\" BEFORE INSERT OR UPDATE OR DELETE ON {} FOR EACH ROW \
                     WHEN (session_user = {}) EXECUTE FUNCTION {schema}.refuse()",
                    table.sql,
                    literal(role)
                )),
                _ => {}
            }
        }
        creations.into_iter().for_each(|statement| self.say(statement));
    }

    /// For an object that leaves the role. A function that the role wrote must not get its next owner's rights.
    fn disarm(&mut self, object: &Object) {
        if object.is_definer && object.owner == self.locks.role {
            self.say(format!("ALTER ROUTINE {} SECURITY INVOKER", object.sql));
        } else if object.is_definer && self.locks.holder_for(&object.owner).is_some() {
            let title = object.title();
            self.plan
                .notes
                .push(format!("the {title} gets its first owner's rights back, and the role could edit it: review it"));
        }
    }

    fn public(&self) -> String {
        format!("{}_public", self.locks.role)
    }

    /// It holds the triggers' function.
    fn schema(&self) -> String {
        format!("{}_locks", self.locks.role)
    }

    fn has_schema(&self) -> bool {
        self.survey.objects.iter().any(|object| object.kind == Kind::Schema && object.sql == self.schema())
    }

    fn join(&mut self, member: &str, group: &str) {
        if self.survey.role(group).is_none() && group != self.locks.role {
            self.once(format!("CREATE ROLE {}", quoted(group)));
        }
        if !self.survey.role(member).is_some_and(|member| member.member_of.iter().any(|own| own == group)) {
            self.once(format!("GRANT {} TO {}", quoted(group), quoted(member)));
        }
    }

    fn once(&mut self, statement: String) {
        if self.made.insert(statement.clone()) {
            self.say(statement);
        }
    }

    fn say(&mut self, statement: String) {
        self.plan.statements.push(statement + ";");
    }
}
