//! The rules that need someone's answer: `approval`, `review` and `else: ask`.

use crate::episode::play;

#[test]
fn an_approval_is_used_once() {
    play(
        "guards: [{tool: act, approval: {by: bob}}]",
        "ann act {value: 1} | asks bob=yes => ok
        ann act {value: 1} | asks bob=no => It was not approved.
        ann act {value: 2} | asks bob=yes => ok",
    );
}

#[test]
fn enough_different_approvers_must_say_yes_and_the_caller_never_counts() {
    play(
        "guards: [{tool: act, approval: {by: [ann, bob, bob, cat], need: 2}}, {tool: inbox, approval: {by: ann}}]",
        "ann act {} | asks bob=yes cat=yes => ok
        ann act {} | asks bob=yes cat=no => not approved
        bob act {} | asks ann=no cat=yes => not approved
        ann inbox {} => not approved",
    );
}

#[test]
fn the_operator_is_asked_only_when_that_answer_decides() {
    play(
        "guards: [{tool: act, approval: {by: [operator, bob, cat], need: 2}}]",
        "ann act {} | asks bob=yes cat=yes => ok
        ann act {} | asks bob=no cat=no => not approved
        ann act {} | asks bob=yes cat=no operator=yes => ok
        ann act {} | asks bob=no cat=yes operator=no => not approved",
    );
}

#[test]
fn one_guards_approval_does_not_stand_for_anothers() {
    play(
        "guards: [{tool: act, approval: {by: bob}}, {tool: act, approval: {by: [bob, operator], need: 2}}]",
        "ann act {} | asks bob=yes operator=no => not approved
        ann act {} | asks bob=yes operator=yes => ok",
    );
}

#[test]
fn nobody_is_asked_about_a_call_that_a_rule_denies() {
    play(
        "guards:
          - {tool: act, approval: {by: operator}, review: true}
          - {tool: act, max_calls: 0, else: ask}
          - {tool: act, allow: args.value < 5}",
        "ann act {value: 5} => must satisfy",
    );
}

#[test]
fn a_review_can_only_deny() {
    play(
        "guards: [{tool: act, allow: args.value < 5, approval: {by: bob}, review: Look for fraud.}]",
        "ann act {value: 1} | asks bob=yes review=yes => ok
        ann act {value: 1} | asks bob=yes review=no => It did not pass review.
        ann act {value: 1} | asks bob=no => not approved
        ann act {value: 5} => must satisfy",
    );
}

#[test]
fn the_user_is_asked_only_about_a_call_that_fails_and_each_time() {
    play(
        "guards: [{tool: act, allow: args.value < 5, else: ask}]",
        "ann act {value: 1} => ok
        ann act {value: 5} | asks user=yes => ok
        ann act {value: 5} | asks user=no => must satisfy
        ann act {} | asks user=no => failed",
    );
}

#[test]
fn the_user_overrules_only_the_guard_that_asks_and_is_asked_last() {
    play(
        "guards:
          - {tool: act, allow: false, else: ask}
          - {tool: act, approval: {by: operator}}
          - {tool: act, review: true, else: ask}",
        "ann act {} | asks operator=no => not approved
        ann act {} | asks operator=yes user=yes review=no user=no => did not pass review
        ann act {} | asks operator=yes user=yes review=yes => ok",
    );
}

#[test]
fn a_call_that_the_user_lets_through_counts_against_the_limit() {
    play(
        "guards: [{tool: pay, max_total: {amount: 100}, else: ask}]",
        "ann pay {account: A, amount: 200} | asks user=no => at most
        ann pay {account: A, amount: 1} => ok
        ann pay {account: A, amount: 200} | asks user=yes => ok
        ann pay {account: A, amount: 1} | asks user=no => at most",
    );
}
