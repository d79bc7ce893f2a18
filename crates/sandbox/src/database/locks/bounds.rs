//! What a role must lack, so that no route leads to the locked tables. Making the role and verifying it both use this.

use std::collections::HashSet;

use turncoat_core::Access;

use super::survey::{Id, Kind, Link, Object, Survey, closure};
use crate::database::names::resolve;

pub struct Bounds<'a> {
    survey: &'a Survey,
    pub own: HashSet<Id>,
    /// The named tables, with their partitions and children.
    named: HashSet<Id>,
    /// Those, and the relations whose triggers would lend the role more rights.
    pub locked: HashSet<Id>,
    /// A write to one of these can reach a locked table: those, their parents, and views and rules over any of them.
    leading: HashSet<Id>,
    /// Their rows may show an unread table's.
    hidden: HashSet<Id>,
    /// Functions that could do anything.
    powerful: HashSet<Id>,
    /// Others' tables that a foreign key changes.
    cascaded: HashSet<Id>,
    /// Their owner could alter a locked table: its schema, its columns' types, its triggers' functions.
    needed: HashSet<Id>,
}

impl<'a> Bounds<'a> {
    /// For a role that owns `own`.
    pub fn new(survey: &'a Survey, locks: &[(Access, &str)], own: HashSet<Id>) -> Self {
        let named = |only: Option<Access>| {
            let assets = locks.iter().filter(|(access, _)| only.is_none_or(|only| only == *access));
            let names: Vec<_> =
                assets.flat_map(|(_, asset)| resolve(asset, survey.tables().map(|it| &it.name))).collect();
            let tables = survey.tables().filter(|table| names.contains(&&table.name));
            closure(tables.map(|table| table.id), survey.links_back(Link::Inherits))
        };
        let (named, unread) = (named(None), named(Some(Access::Read)));
        let of_kind = |kind: Kind| survey.those(|object| object.kind == kind);
        let (routines, tables, stored) = (of_kind(Kind::Routine), of_kind(Kind::Table), of_kind(Kind::StoredView));
        let relations = survey.those(|object| object.kind.has_rows());
        // The role's own views have only its own rights.
        let named_by = survey.links_back(Link::Names).filter(|(_, by)| !own.contains(by));
        let upwards = survey.links(Link::Inherits).chain(named_by.clone());

        let powerful =
            survey.those(|it| !it.is_trusted && (it.is_unconfined || it.is_definer && !own.contains(&it.id)));
        let powerful = closure(powerful, named_by.clone().filter(|(_, by)| routines.contains(by)));
        // In a cascade, a table's triggers run as its owner, and find names on the role's search path.
        let cascaded: HashSet<Id> =
            survey.links(Link::Cascades).map(|(to, _)| to).filter(|to| !own.contains(to)).collect();
        let uses_tables = closure(relations.iter().copied(), survey.links_back(Link::Mentions));
        let lends = |(by, to): &(Id, Id)| {
            relations.contains(by)
                && (powerful.contains(to) || cascaded.contains(by) && (!own.is_empty() || uses_tables.contains(to)))
        };
        let locked: HashSet<Id> =
            survey.links(Link::Fires).filter(lends).map(|(by, _)| by).chain(named.clone()).collect();

        // Read through a view, a policy that the role puts on its own table has the rights of the view's owner.
        let is_mixed = |(to, by): &(Id, Id)| own.contains(to) && tables.contains(to) && !stored.contains(by);
        let mixed = named_by.filter(|link| !unread.is_empty() && is_mixed(link)).map(|(_, by)| by);
        // A foreign table may lead back here as another role.
        let foreign = survey.those(|object| object.kind == Kind::ForeignTable && !own.contains(&object.id));
        let hidden = closure(unread.iter().copied().chain(mixed).chain(foreign), upwards.clone());
        let leading = closure(locked.iter().copied(), upwards);
        let calls = survey.links(Link::Mentions).filter(|(_, to)| routines.contains(to));
        let needed = closure(locked.union(&cascaded).copied(), survey.links(Link::Needs).chain(calls));
        Self { survey, own, named, locked, leading, hidden, powerful, cascaded, needed }
    }

    pub fn may_own(&self, object: &Object) -> bool {
        let sets = [&self.leading, &self.hidden, &self.powerful, &self.needed];
        object.kind != Kind::Database && !sets.iter().any(|set| set.contains(&object.id))
    }

    pub fn may_have(&self, object: &Object, right: &str) -> bool {
        let is_in = |set: &HashSet<Id>| set.contains(&object.id);
        match right {
            _ if is_in(&self.hidden) || is_in(&self.powerful) => false,
            "UPDATE" if object.kind == Kind::Sequence => !is_in(&self.needed),
            // A foreign key's cast, and a trigger in a cascade, run with the rights of the table's owner.
            "REFERENCES" | "TRIGGER" => is_in(&self.own),
            "TRUNCATE" => !is_in(&self.leading),
            // A parent or a table with a rule has other rows too, and the trigger stops what reaches the locked ones.
            "INSERT" | "UPDATE" | "DELETE" => {
                !is_in(&self.locked) && (object.kind == Kind::Table || !is_in(&self.leading))
            }
            _ => true,
        }
    }

    /// Each way in which the role, as it is, could reach a locked table.
    pub fn breaches(&self) -> Vec<String> {
        let Survey { roles, objects, .. } = self.survey;
        let powerful = roles.iter().filter(|role| role.is_own && role.is_powerful);
        let mut found: Vec<_> = powerful.map(|role| format!("it has the powers of the role {}", role.name)).collect();
        let writable = self.survey.those(|object| {
            object.kind == Kind::Table
                && object.own_rights.iter().any(|right| right != "SELECT" && right != "REFERENCES")
        });
        let onwards = self.survey.links_back(Link::Inherits).chain(self.survey.links(Link::Names));
        let reached = closure(writable, onwards.chain(self.survey.links_back(Link::Cascades)));
        for object in objects {
            let rights: Vec<&str> =
                object.own_rights.iter().map(String::as_str).filter(|right| !self.may_have(object, right)).collect();
            if object.is_own && !self.may_own(object) {
                found.push(format!("it owns the {}", object.title()));
            } else if !rights.is_empty() {
                found.push(format!("it has {} on the {}", rights.join(", "), object.title()));
            } else if self.wants_trigger(object) && !object.has_trigger && reached.contains(&object.id) {
                found.push(format!("a foreign key, a parent or a rule carries its writes to the {}", object.title()));
            }
        }
        found
    }

    pub fn wants_trigger(&self, object: &Object) -> bool {
        object.kind == Kind::Table && self.locked.contains(&object.id)
    }

    /// What the role loses of an object that nobody named, and why.
    pub fn cost(&self, object: &Object) -> Option<String> {
        let is_in = |set: &HashSet<Id>| set.contains(&object.id);
        let has =
            |link, to: &HashSet<Id>| self.survey.links(link).any(|(by, other)| by == object.id && to.contains(&other));
        let trust = "If it is safe whatever calls it, put `turncoat: trusted` in the function's comment";
        let title = object.title();
        Some(match object.kind {
            _ if object.has_statement_trigger && is_in(&self.cascaded) => {
                format!(
                    "a cascade runs the statement triggers of the {title} with its owner's rights. That route stays open"
                )
            }
            _ if is_in(&self.named) || object.is_installed || object.apps_rights.is_empty() => return None,
            Kind::Routine if is_in(&self.powerful) => {
                format!("the role can't call the {title}, which runs with other rights than its caller's. {trust}")
            }
            Kind::Database if has(Link::Fires, &self.powerful) => {
                "an event trigger runs with its owner's rights on the role's DDL. That route stays open".into()
            }
            Kind::ForeignTable => format!("the role can't use the {title}, which may lead back here"),
            _ if is_in(&self.hidden) => format!("the role can't use the {title}, which could show unread rows"),
            _ if is_in(&self.locked) && !has(Link::Fires, &self.powerful) => {
                format!("the role can't change the {title}, whose triggers a cascade would run with its owner's rights")
            }
            _ if is_in(&self.locked) => {
                format!(
                    "the role can't change the {title}, whose trigger runs with other rights than its caller's. {trust}"
                )
            }
            Kind::Table if is_in(&self.leading) => {
                format!("the role can't alter or truncate the {title}, which leads to a locked table")
            }
            Kind::Table if is_in(&self.needed) && !is_in(&self.cascaded) => {
                format!("the role can't alter the {title}, which a locked table depends on")
            }
            _ => return None,
        })
    }
}
