//! Which objects the role can own along with their owners, with no route opened and nothing taken from the application.

use std::collections::{HashMap, HashSet};

use super::bounds::Bounds;
use super::survey::{Id, Kind, Link, Object, Survey, closure};
use super::{Locks, PREFIX};

/// The bounds of a role that owns all that it can. An object that stays may hold others back, so it takes several rounds.
pub fn share<'a>(survey: &'a Survey, locks: &Locks<'a>) -> Bounds<'a> {
    let objects: HashMap<Id, &Object> = survey.objects.iter().map(|object| (object.id, object)).collect();
    let may_create = |schema: Id| objects.get(&schema).is_some_and(|it| it.apps_rights.contains(&"CREATE".into()));
    let mut own = survey.those(|object| {
        let owner = locks.first_owner(object);
        object.is_apps
            && !object.is_installed
            && survey.role(owner).is_some_and(|owner| owner.inherits || owner.is_super)
            && ![PREFIX, "pg_"].iter().any(|prefix| owner.starts_with(prefix))
            && (object.kind != Kind::Schema || object.sql != "public")
            && object.schema.is_none_or(may_create)
    });
    let uses: HashMap<Id, HashSet<Id>> = survey.objects.iter().map(|it| (it.id, used_as_owner(survey, it))).collect();
    loop {
        let bounds = Bounds::new(survey, locks.locked, own);
        // Under a holder, it works as before only if all that it uses has the same holder.
        let still_works = |object: &Object| {
            uses[&object.id].iter().all(|id| {
                objects.get(id).is_some_and(|used| match used.kind {
                    Kind::Routine if used.is_opaque => false,
                    Kind::Routine if !used.is_definer => true,
                    _ => bounds.own.contains(id) && locks.first_owner(used) == locks.first_owner(object),
                })
            })
        };
        own = survey.those(|it| {
            bounds.own.contains(&it.id) && bounds.may_own(it) && (it.owner == locks.role || still_works(it))
        });
        // A schema's owner can drop all that is in it.
        for kept in survey.objects.iter().filter(|object| !bounds.own.contains(&object.id)) {
            kept.schema.into_iter().for_each(|schema| _ = own.remove(&schema));
        }
        if own == bounds.own {
            return bounds;
        }
    }
}

/// What an object works on with its owner's rights. A view's functions are its reader's to call, and an
/// aggregate's are its owner's.
fn used_as_owner(survey: &Survey, object: &Object) -> HashSet<Id> {
    if object.is_definer || object.kind == Kind::StoredView {
        return closure(
            [object.id],
            [Link::Mentions, Link::Fires, Link::Names].into_iter().flat_map(|it| survey.links(it)),
        );
    }
    let is_called_by_reader = |id: Id| {
        object.kind != Kind::Routine && survey.objects.iter().any(|it| it.id == id && it.kind == Kind::Routine)
    };
    survey
        .links(Link::Names)
        .filter(|&(by, to)| by == object.id && !is_called_by_reader(to))
        .map(|(_, to)| to)
        .collect()
}
