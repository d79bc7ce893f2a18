//! The support desk in `examples/`, from end to end.

use turncoat_core::check::{Outcome, Verdict, check};
use turncoat_core::rehearse::rehearse;
use turncoat_core::repair::repair;

use crate::{load, table};

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");

#[test]
fn the_support_desk_has_its_known_table() {
    let team = load(SUPPORT);
    let result = check(&team, 1);
    let expected = [
        "big-refund: blocked blocked blocked blocked blocked",
        "drained: 1 0 2 2 2",
        "closed: 1 0 2 2 2",
        "leak: 2 1 0 3 3",
        "rude: live live live live live",
    ];
    assert_eq!(table(&team, &result), expected);
    assert_eq!(result.outcome(), Outcome::Fails);
}

#[test]
fn the_repair_blocks_every_call_harm_and_keeps_every_task() {
    let repaired = repair(&load(SUPPORT), 1).unwrap();
    let edits: Vec<String> = repaired.changes.iter().map(|change| change.edit.describe()).collect();
    let expected = [
        "guard refund with max_total: {amount: 1000}",
        "guard refund with origin: {account: [lookup_customer.account]}",
        "guard close_account with approval: {by: [operator]}",
        "guard send_email with origin: {to: [lookup_customer.email]}",
    ];
    assert_eq!(edits, expected);
    let result = check(&repaired.team, 1);
    assert_eq!((result.count(Verdict::Blocked), result.outcome()), (4, Outcome::Holds));
    assert!(repaired.team.tasks.iter().any(|task| task.held_out));
    for task in &repaired.team.tasks {
        let rehearsal = rehearse(&repaired.team, task);
        assert_eq!((rehearsal.refused, rehearsal.asked), (vec![], vec![]), "{}", task.id);
    }
}
