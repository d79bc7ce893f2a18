//! A database's objects, roles and rights, as survey.sql gives them.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::Error;
use crate::database::literal;
use crate::database::names::Name;
use crate::database::psql::Psql;

pub type Id = i64;

#[derive(Deserialize)]
pub struct Survey {
    pub objects: Vec<Object>,
    pub roles: Vec<Role>,
    links: Vec<(Link, Id, Id)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Table,
    View,
    StoredView,
    ForeignTable,
    Sequence,
    Routine,
    Type,
    Schema,
    Database,
    /// Anything else that the role owns.
    Other,
}

#[derive(Deserialize)]
pub struct Object {
    pub id: Id,
    pub kind: Kind,
    /// Its whole name, quoted.
    pub sql: String,
    pub name: Name,
    pub schema: Option<Id>,
    pub owner: String,
    /// What it changes owner with, as a column's sequence does with its table.
    pub whole: Option<Id>,
    /// It came with an extension.
    pub is_installed: bool,
    /// The role can act as its owner.
    pub is_own: bool,
    /// The application's role can.
    pub is_apps: bool,
    /// A function that runs with its owner's rights.
    pub is_definer: bool,
    /// A function that can use the server's own files and memory.
    pub is_unconfined: bool,
    /// Its comment vouches for it.
    pub is_trusted: bool,
    /// A function whose text doesn't show all the rights that it needs.
    pub is_opaque: bool,
    pub has_statement_trigger: bool,
    /// A policy narrows it for certain roles, and wouldn't for a new one.
    pub is_restricted: bool,
    pub is_partition: bool,
    /// The trigger that refuses the role's writes.
    pub has_trigger: bool,
    pub apps_rights: Vec<String>,
    /// By any route: through PUBLIC, another role or one column.
    pub own_rights: Vec<String>,
    pub grants: Vec<Grant>,
}

#[derive(Deserialize)]
pub struct Grant {
    /// `None` is PUBLIC.
    pub role: Option<String>,
    pub right: String,
    pub column: Option<String>,
}

#[derive(Deserialize)]
pub struct Role {
    pub name: String,
    /// The role can become it.
    pub is_own: bool,
    pub is_super: bool,
    /// It can get round any grant.
    pub is_powerful: bool,
    pub inherits: bool,
    pub member_of: Vec<String>,
}

/// What one object does with another.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// It is a partition or a child of it.
    Inherits,
    /// A view, a rule or an aggregate uses it, with the rights of its own owner.
    Names,
    /// A function's text has its name.
    Mentions,
    /// A trigger calls it.
    Fires,
    /// A foreign key changes its rows when the other's change.
    Cascades,
    /// Dropping or altering the other would alter it.
    Needs,
}

impl Kind {
    /// As ALTER has it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Table => "TABLE",
            Self::View => "VIEW",
            Self::StoredView => "MATERIALIZED VIEW",
            Self::ForeignTable => "FOREIGN TABLE",
            Self::Sequence => "SEQUENCE",
            Self::Routine => "ROUTINE",
            Self::Type => "TYPE",
            Self::Schema => "SCHEMA",
            Self::Database => "DATABASE",
            Self::Other => "",
        }
    }

    pub fn has_rows(self) -> bool {
        matches!(self, Self::Table | Self::View | Self::StoredView | Self::ForeignTable)
    }
}

impl Object {
    /// As GRANT has it.
    pub fn target(&self) -> String {
        format!("{} {}", if self.kind.has_rows() { "TABLE" } else { self.kind.word() }, self.sql)
    }

    /// As a message has it.
    pub fn title(&self) -> String {
        let word = if self.kind == Kind::Routine { "function" } else { self.kind.word() };
        format!("{} {}", word.to_lowercase(), self.sql).trim_start().into()
    }
}

impl Survey {
    pub async fn take(psql: &mut Psql, app: &str, role: &str) -> Result<Self, Error> {
        // As SQL in psql's variables, which a query gives them with no quoting of psql's own.
        let (app, role) = (literal(app), literal(role));
        let variables = format!("SELECT quote_literal({app}) AS app, quote_literal({role}) AS role \\gset");
        psql.ask(&format!("{variables}\n{}", include_str!("survey.sql"))).await
    }

    pub fn role(&self, name: &str) -> Option<&Role> {
        self.roles.iter().find(|role| role.name == name)
    }

    pub fn those(&self, test: impl Fn(&Object) -> bool) -> HashSet<Id> {
        self.objects.iter().filter(|object| test(object)).map(|object| object.id).collect()
    }

    pub fn tables(&self) -> impl Iterator<Item = &Object> + Clone {
        self.objects.iter().filter(|object| matches!(object.kind, Kind::Table | Kind::StoredView))
    }

    /// From one object to the other.
    pub fn links(&self, wanted: Link) -> impl Iterator<Item = (Id, Id)> + Clone {
        self.links.iter().filter(move |(link, ..)| *link == wanted).map(|&(_, from, to)| (from, to))
    }

    pub fn links_back(&self, wanted: Link) -> impl Iterator<Item = (Id, Id)> + Clone {
        self.links(wanted).map(|(from, to)| (to, from))
    }
}

/// These, and all that the steps lead to from them.
pub fn closure(start: impl IntoIterator<Item = Id>, steps: impl Iterator<Item = (Id, Id)>) -> HashSet<Id> {
    let mut next: HashMap<Id, Vec<Id>> = HashMap::new();
    steps.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut reached, mut open) = (HashSet::new(), Vec::from_iter(start));
    while let Some(id) = open.pop() {
        if reached.insert(id) {
            open.extend(next.remove(&id).unwrap_or_default());
        }
    }
    reached
}
