//! Turns "this expression has that outcome" into a goal. It mirrors `expr::eval`, errors included.

use std::borrow::Cow;

use serde_json::Value;

use super::goal::{Body, Demand, Goal, Outcome, Relation, Term};
use super::place::{ARGS, FACTS, Place, Places, REQUEST};
use super::strings::Test;
use super::{Fuel, Query};
use crate::expr::functions::Function;
use crate::expr::node::{Comparison, Input, Loop, Node};
use crate::number::Num;
use crate::types::Types;

/// Past these, a sub-expression is opaque.
const MAX_CASES: usize = 16;
const MAX_INDEX: usize = 32;

pub(super) struct Translator<'a> {
    pub places: Places<'a>,
    pub fuel: Fuel,
}

/// The terms that a node can be, each with the condition for it. The conditions cover every possibility.
type Cases<'a, T> = Vec<(Goal<'a>, T)>;

impl<'a> Translator<'a> {
    pub fn new(query: &'a Query<'a>, fuel: Fuel) -> Self {
        Self { places: Places::new(query), fuel }
    }

    pub fn outcome(&mut self, node: &'a Node, variables: &[Term<'a>], wanted: Outcome) -> Goal<'a> {
        if !self.fuel.spend(1) {
            // Asking for less can't make a proof wrong.
            return Goal::Known(true);
        }
        let Outcome { value, or_error } = wanted;
        match node {
            Node::Not(operand) => self.outcome(operand, variables, Outcome { value: !value, or_error }),
            Node::And(operands) | Node::Or(operands) => {
                let all = matches!(node, Node::And(_)) == value;
                Goal::join(all, operands.iter().map(|operand| self.outcome(operand, variables, wanted)))
            }
            Node::If(three) => {
                let branches = self.truth(&three[0], variables).map(|(condition, truth)| {
                    let branch = truth.map(|truth| self.outcome(&three[if truth { 1 } else { 2 }], variables, wanted));
                    Goal::all([condition, branch.unwrap_or(Goal::Known(or_error))])
                });
                Goal::any(branches)
            }
            _ => {
                let Some(cases) = predicate_operands(node).and_then(|operands| self.terms(operands, variables)) else {
                    let cases = match predicate_operands(node) {
                        Some(_) => vec![(Goal::Known(true), Term::Place(self.places.opaque(node, variables)))],
                        None => self.term(node, variables),
                    };
                    let truth = if value { Types::TRUE } else { Types::FALSE };
                    let types = if or_error { truth | !Types::BOOL } else { truth };
                    return Goal::any(cases.into_iter().map(|(when, term)| Goal::all([when, self.is(&term, types)])));
                };
                Goal::any(
                    cases
                        .into_iter()
                        .map(|(when, terms)| Goal::all([when, self.predicate(node, &terms, variables, wanted)])),
                )
            }
        }
    }

    /// When a condition is true, false, and an error.
    fn truth(&mut self, node: &'a Node, variables: &[Term<'a>]) -> [(Goal<'a>, Option<bool>); 3] {
        let mut goal = |value, or_error| self.outcome(node, variables, Outcome { value, or_error });
        [
            (goal(true, false), Some(true)),
            (goal(false, false), Some(false)),
            (Goal::all([goal(true, true), goal(false, true)]), None),
        ]
    }

    fn predicate(&mut self, node: &'a Node, terms: &[Term<'a>], variables: &[Term<'a>], wanted: Outcome) -> Goal<'a> {
        const ORDERED: &[[Types; 2]] = &[[Types::NUMBER; 2], [Types::STRING; 2]];
        const STRINGS: &[[Types; 2]] = &[[Types::STRING; 2]];
        let value = wanted.value;
        // The operand types that it is defined on, and the goal given those types.
        let (domains, goal): (&[[Types; 2]], _) = match (node, terms) {
            (Node::Compare(how, _), [a, b]) => match how {
                Comparison::Eq => (&[[Types::ANY; 2]], self.equals(a, b, value)),
                Comparison::Ne => (&[[Types::ANY; 2]], self.equals(a, b, !value)),
                Comparison::Lt => (ORDERED, self.below(a, b, value)),
                Comparison::Gt => (ORDERED, self.below(b, a, value)),
                Comparison::Ge => (ORDERED, self.below(a, b, !value)),
                Comparison::Le => (ORDERED, self.below(b, a, !value)),
            },
            (Node::In(_), [needle, range]) => (&[[Types::ANY, Types::COLLECTION]], self.member(needle, range, value)),
            (Node::Has(_, name), [base]) => (&[[Types::MAP; 2]], self.has(base, name, value)),
            (Node::Matches(_, pattern), [text]) => (STRINGS, Self::test(text, Test::Matches(pattern.clone()), value)),
            (Node::Call(function, _), [text, part]) => {
                let relation = match function {
                    Function::StartsWith => Relation::StartsWith,
                    Function::EndsWith => Relation::EndsWith,
                    _ => Relation::Contains,
                };
                (STRINGS, Self::related(relation, text, part, value))
            }
            (Node::Loop(kind, nodes), [range]) => (
                &[[Types::COLLECTION; 2]],
                self.quantify((*kind == Loop::All) == value, range, &nodes[1], variables, wanted),
            ),
            _ => return Goal::Known(true),
        };
        let inside =
            |domain: &[Types; 2]| Goal::all(terms.iter().zip(domain).map(|(term, types)| self.is(term, *types)));
        let outside =
            |domain: &[Types; 2]| Goal::any(terms.iter().zip(domain).map(|(term, types)| self.is(term, !*types)));
        let error = if wanted.or_error { Goal::all(domains.iter().map(outside)) } else { Goal::Known(false) };
        Goal::any([Goal::all([Goal::any(domains.iter().map(inside)), goal]), error])
    }

    fn quantify(
        &mut self,
        every: bool,
        range: &Term<'a>,
        body: &'a Node,
        variables: &[Term<'a>],
        wanted: Outcome,
    ) -> Goal<'a> {
        if let Term::Place(range) = range {
            return Goal::quantified(every, *range, Demand::Outcome(body, variables.to_vec(), wanted));
        }
        let members = range.members().unwrap_or_default().into_iter();
        Goal::join(every, members.map(|member| self.outcome(body, &[variables, &[member]].concat(), wanted)))
    }

    /// What a quantifier asks of the member in one slot.
    pub fn instance(&mut self, range: Place, body: &Body<'a>, index: usize) -> Goal<'a> {
        let mut instances = body.instances.borrow_mut();
        while instances.len() <= index {
            let slot = self.places.slot(range, instances.len());
            let member = Term::Place(slot);
            let goal = match &body.demand {
                Demand::Outcome(node, variables, wanted) => {
                    self.outcome(node, &[variables, &[member][..]].concat(), *wanted)
                }
                Demand::Equals(needle, equal) => self.equals(needle, &member, *equal),
                Demand::Fits(list) => self.fits(slot, list.item(instances.len())),
                Demand::KeyOf(object) => {
                    let names = || Goal::Text(slot, Test::OneOf(object.names().map(String::from).collect()), true);
                    Goal::all([Goal::Is(slot, Types::STRING)].into_iter().chain((!object.is_open()).then(names)))
                }
            };
            let goal = Goal::all([Goal::reaches(range, instances.len(), true), Goal::Is(slot, Types::ANY), goal]);
            instances.push(goal);
        }
        instances[index].clone()
    }

    /// Every combination of the operands' cases, unless there are too many.
    fn terms(&mut self, operands: &'a [Node], variables: &[Term<'a>]) -> Option<Cases<'a, Vec<Term<'a>>>> {
        let mut combinations = vec![(Goal::Known(true), Vec::new())];
        for operand in operands {
            let cases = self.term(operand, variables);
            if cases.len() * combinations.len() > MAX_CASES || !self.fuel.spend(combinations[0].1.len() / 8) {
                return None;
            }
            let extend = |(so_far, terms): &(Goal<'a>, Vec<Term<'a>>), (when, term): &(Goal<'a>, Term<'a>)| {
                (Goal::all([so_far.clone(), when.clone()]), [terms, std::slice::from_ref(term)].concat())
            };
            combinations =
                combinations.iter().flat_map(|before| cases.iter().map(|case| extend(before, case))).collect();
        }
        Some(combinations)
    }

    fn term(&mut self, node: &'a Node, variables: &[Term<'a>]) -> Cases<'a, Term<'a>> {
        let cases = self.transparent(node, variables).map(|mut cases| {
            cases.retain(|(when, _)| !matches!(when, Goal::Known(false)));
            cases
        });
        cases
            .filter(|cases| (1..=MAX_CASES).contains(&cases.len()))
            .unwrap_or_else(|| vec![(Goal::Known(true), Term::Place(self.places.opaque(node, variables)))])
    }

    fn transparent(&mut self, node: &'a Node, variables: &[Term<'a>]) -> Option<Cases<'a, Term<'a>>> {
        let only = |term| Some(vec![(Goal::Known(true), term)]);
        let mut cases = Vec::new();
        let mut add = |when: &Goal<'a>, more: Cases<'a, Term<'a>>| {
            cases.extend(more.into_iter().map(|(also, term)| (Goal::all([when.clone(), also]), term)));
        };
        match node {
            Node::Const(value) => return only(Term::Const(Cow::Borrowed(value))),
            Node::Input(Input::Args) => return only(Term::Place(ARGS)),
            Node::Input(Input::Facts) => return only(Term::Place(FACTS)),
            Node::Input(Input::Request) => return only(Term::Place(REQUEST)),
            Node::Var(index) => return only(variables.iter().rev().nth(*index)?.clone()),
            Node::Index(_) | Node::List(_) | Node::Call(Function::Size, _) => {
                for (when, terms) in self.terms(node.children(), variables)? {
                    let more = match (node, &terms[..]) {
                        (Node::Index(_), [base, key]) => self.index(base, key)?,
                        (Node::Call(..), [sized]) => only(size(sized)?)?,
                        _ => only(Term::List(terms))?,
                    };
                    add(&when, more);
                }
            }
            Node::If(three) => {
                for (when, truth) in self.truth(&three[0], variables) {
                    let branch = truth.map(|truth| self.term(&three[if truth { 1 } else { 2 }], variables));
                    add(&when, branch.or(only(Term::Error))?);
                }
            }
            _ if matches!(node, Node::Not(_) | Node::And(_) | Node::Or(_)) || predicate_operands(node).is_some() => {
                for (when, truth) in self.truth(node, variables) {
                    add(&when, only(truth.map_or(Term::Error, Term::owned))?);
                }
            }
            _ => return None,
        }
        Some(cases)
    }

    fn index(&mut self, base: &Term<'a>, key: &Term<'a>) -> Option<Cases<'a, Term<'a>>> {
        let position = key.as_const().and_then(Num::of).and_then(Num::as_usize);
        let term = match (base, key, position) {
            (Term::Place(base), _, Some(index)) if index < MAX_INDEX => {
                self.places.pin(*base, index + 1);
                let list = |types| self.is(&Term::Place(*base), types);
                let within = |reaches| Goal::all([list(Types::LIST), Goal::reaches(*base, index, reaches)]);
                let (found, missing) = (within(true), Goal::any([within(false), list(!Types::LIST)]));
                return Some(vec![(found, Term::Place(self.places.slot(*base, index))), (missing, Term::Error)]);
            }
            (Term::Place(base), _, _) => Term::Place(self.places.field(*base, key.as_str()?)),
            (Term::Const(base), Term::Const(key), _) => {
                let found = key.as_str().and_then(|name| base.get(name)).or_else(|| base.get(position?));
                found.cloned().map_or(Term::Error, Term::owned)
            }
            // A table of constants, such as a limit for each currency.
            (Term::Const(table), Term::Place(_), _) => {
                let entries = table.as_object()?.iter();
                let mut cases: Cases<'a, _> = entries
                    .map(|(name, item)| (self.equals(key, &Term::owned(name.clone()), true), Term::owned(item.clone())))
                    .collect();
                cases.push((Goal::any([self.is(key, Types::ABSENT), self.member(key, base, false)]), Term::Error));
                return Some(cases);
            }
            (Term::Error | Term::Size(_), ..) | (_, Term::Error, _) => Term::Error,
            _ => return None,
        };
        Some(vec![(Goal::Known(true), term)])
    }
}

/// The operands of a node that is true or false of them, if the solver knows its meaning.
fn predicate_operands(node: &Node) -> Option<&[Node]> {
    match node {
        Node::Compare(..) | Node::In(_) | Node::Has(..) | Node::Matches(..) => Some(node.children()),
        Node::Call(Function::StartsWith | Function::EndsWith | Function::Contains, operands) => Some(operands),
        Node::Loop(Loop::All | Loop::Exists, nodes) => Some(&nodes[..1]),
        _ => None,
    }
}

fn size<'a>(term: &Term<'a>) -> Option<Term<'a>> {
    Some(match term {
        Term::Place(place) => Term::Size(*place),
        Term::Const(value) => match &**value {
            Value::String(text) => Term::owned(text.chars().count()),
            _ => term.members().map_or(Term::Error, |members| Term::owned(members.len())),
        },
        Term::Size(_) | Term::Error => Term::Error,
        Term::List(_) => return None,
    })
}
