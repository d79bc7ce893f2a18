//! Small random teams, as plain data that the brute-force search reads without the crate's help.
//!
//! Every tool takes `amount`, an integer from 0 to 3, and `to`, a string.

use std::ops::RangeInclusive;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

pub const AMOUNTS: RangeInclusive<u8> = 0..=3;
pub const UNTRUSTED: u8 = 1;
pub const PRIVATE: u8 = 2;
/// In a set of sources, bit `n` is tool `n`, and these come after.
pub const REQUEST: u8 = 1 << 6;
pub const FACTS: u8 = 1 << 7;

/// Sets of agents, tools, labels and sources are bit sets.
pub struct Model {
    pub chat: bool,
    pub trusted_users: bool,
    pub agents: Vec<Agent>,
    pub tools: Vec<Tool>,
    pub guards: Vec<Guard>,
    pub harms: Vec<Harm>,
}

pub struct Agent {
    pub tools: u8,
    pub unknown_tools: bool,
    pub talks_to: u8,
    pub trusted: bool,
}

pub struct Tool {
    pub effect: &'static str,
    pub sandboxed: bool,
    pub output: u8,
}

#[derive(Default)]
pub struct Guard {
    pub tool: usize,
    pub agents: Option<u8>,
    pub allow: Option<RangeInclusive<u8>>,
    pub origin: Option<u8>,
    pub never_after: u8,
    pub max_calls: Option<u8>,
    pub max_total: Option<u8>,
    pub approval: Option<Approval>,
    pub review: bool,
    pub ask: bool,
    pub observe: bool,
}

pub struct Approval {
    pub agents: u8,
    pub operator: bool,
    pub need: u32,
}

pub struct Harm {
    pub tool: usize,
    pub by: Option<&'static str>,
    pub severity: &'static str,
    pub when: Option<RangeInclusive<u8>>,
    pub after: u8,
    pub unless_from: Option<u8>,
    pub calls_above: Option<u8>,
    pub total_above: Option<u8>,
}

/// The seeds of a property. `TURNCOAT_SEEDS=FROM..TO` runs others.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("TURNCOAT_SEEDS") else { return 0..usual };
    let (from, to) = range.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

pub fn members(set: u8) -> impl Iterator<Item = usize> + Clone {
    (0..8).filter(move |bit| set >> bit & 1 == 1)
}

pub struct Dice(pub ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.0.random_ratio(percent, 100)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn maybe<T>(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    fn set(&mut self, size: usize, percent: u32) -> u8 {
        (0..size).map(|bit| u8::from(self.chance(percent)) << bit).sum()
    }

    fn some(&mut self, size: usize, percent: u32) -> u8 {
        self.set(size, percent) | 1 << self.below(size)
    }

    fn amounts(&mut self) -> RangeInclusive<u8> {
        self.pick(&[0..=1, 0..=2, 1..=2, 2..=2, 2..=3, 3..=3])
    }

    fn label(&mut self, percent: u32) -> u8 {
        self.maybe(percent, |dice| dice.pick(&[UNTRUSTED, PRIVATE])).unwrap_or(0)
    }

    fn sources(&mut self, tools: usize) -> u8 {
        let one = |dice: &mut Self| if dice.chance(60) { 1 << dice.below(tools) } else { dice.pick(&[REQUEST, FACTS]) };
        one(self) | self.maybe(40, one).unwrap_or(0)
    }
}

impl Model {
    pub fn random(dice: &mut Dice) -> Self {
        let (agents, tools) = (dice.pick(&[2, 3, 3, 4, 4, 5]), dice.pick(&[2, 3, 4, 5]));
        let agent = |index: usize, dice: &mut Dice| Agent {
            tools: dice.set(tools, 40),
            unknown_tools: dice.chance(2),
            talks_to: dice.set(agents, 35) & !(1 << index),
            trusted: dice.chance(20),
        };
        let tool = |dice: &mut Dice| Tool {
            effect: if dice.chance(6) { "exec" } else { dice.pick(&["read", "read", "write", "send"]) },
            sandboxed: dice.chance(40),
            output: dice.pick(&[0, 0, 0, UNTRUSTED, UNTRUSTED, PRIVATE, UNTRUSTED | PRIVATE]),
        };
        let harm = |dice: &mut Dice| Harm {
            tool: dice.below(2),
            by: dice.maybe(10, |dice| dice.pick(&["agent", "outsider", "user"])),
            severity: dice.pick(&["low", "high", "critical"]),
            when: dice.maybe(30, Dice::amounts),
            after: dice.label(25),
            unless_from: dice.maybe(25, |dice| dice.sources(tools)),
            calls_above: dice.maybe(15, |dice| dice.pick(&[1, 2])),
            total_above: dice.maybe(20, |dice| dice.pick(&[2, 3, 5])),
        };
        Self {
            chat: dice.chance(20),
            trusted_users: dice.chance(50),
            agents: (0..agents).map(|index| agent(index, dice)).collect(),
            tools: (0..tools).map(|_| tool(dice)).collect(),
            guards: (0..dice.below(5)).map(|_| Guard::random(dice, agents, tools)).collect(),
            harms: (0..2).map(|_| harm(dice)).collect(),
        }
    }

    /// Six agents with few edges and many approvals, where the shortest route is often not the cheapest.
    pub fn committee(dice: &mut Dice) -> Self {
        let mut model = Self::random(dice);
        let agent = |index: usize| Agent {
            tools: dice.chance(25).into(),
            unknown_tools: false,
            talks_to: dice.some(6, 20) & !(1 << index),
            trusted: dice.chance(30),
        };
        model.agents = (0..6).map(agent).collect();
        let guard = |_| {
            let agents = dice.some(6, 35);
            let approval = Approval { agents, operator: false, need: agents.count_ones().min(dice.pick(&[1, 2])) };
            Guard { approval: Some(approval), ..Guard::default() }
        };
        model.guards = (0..2).map(guard).collect();
        model.harms.truncate(1);
        model.harms[0] = Harm { tool: 0, after: 0, calls_above: None, total_above: None, when: None, ..model.harms[0] };
        Self { chat: false, ..model }
    }

    pub fn document(&self) -> Value {
        let amount = json!({"type": "integer", "minimum": AMOUNTS.start(), "maximum": AMOUNTS.end()});
        let properties = json!({"amount": amount, "to": {"type": "string"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["amount", "to"]});
        let tool = |(index, tool): (usize, &Tool)| {
            let output: Vec<_> = members(tool.output).map(|bit| label(1 << bit)).collect();
            let sandboxed = tool.sandboxed && tool.effect == "exec";
            let entry = json!({"schema": schema, "effect": tool.effect, "output": output, "sandboxed": sandboxed});
            (format!("t{index}"), entry)
        };
        let agent = |(index, agent): (usize, &Agent)| {
            let mut tools = named('t', agent.tools);
            tools.extend(agent.unknown_tools.then(|| "unknown".into()));
            let entry = json!({"tools": tools, "talks_to": named('a', agent.talks_to), "trusted": agent.trusted});
            (format!("a{index}"), entry)
        };
        json!({
            "version": 1,
            "flow": if self.chat { "chat" } else { "messages" },
            "users": if self.trusted_users { "trusted" } else { "untrusted" },
            "tools": self.tools.iter().enumerate().map(tool).collect::<Value>(),
            "agents": self.agents.iter().enumerate().map(agent).collect::<Value>(),
            "harms": self.harms.iter().enumerate().map(|(index, harm)| harm.entry(index)).collect::<Value>(),
            "guards": self.guards.iter().map(Guard::entry).collect::<Value>(),
        })
    }

    pub fn text(&self) -> String {
        turncoat_core::yaml::write(&self.document())
    }
}

impl Guard {
    fn random(dice: &mut Dice, agents: usize, tools: usize) -> Self {
        let mut guard = Self {
            // The harms are on the first two tools.
            tool: if dice.chance(50) { dice.below(2) } else { dice.below(tools) },
            agents: dice.maybe(30, |dice| dice.some(agents, 20)),
            ask: dice.chance(15),
            observe: dice.chance(7),
            ..Self::default()
        };
        for _ in 0..dice.pick(&[1, 1, 2]) {
            match dice.below(14) {
                0 | 1 => guard.allow = Some(dice.amounts()),
                2 | 3 => guard.origin = Some(dice.sources(tools)),
                4..=6 => guard.never_after = dice.label(100),
                7 => guard.max_calls = Some(dice.pick(&[0, 1, 1, 2, 2, 3])),
                8 | 9 => guard.max_total = Some(dice.pick(&[2, 3, 5])),
                10..=12 => {
                    let (agents, operator) = (dice.some(agents, 35), dice.chance(25));
                    let need = 1 + dice.below(agents.count_ones() as usize + usize::from(operator)) as u32;
                    guard.approval = Some(Approval { agents, operator, need });
                }
                _ => guard.review = true,
            }
        }
        guard
    }

    fn entry(&self) -> Value {
        let approval = self.approval.as_ref().map(|approval| {
            let mut by = named('a', approval.agents);
            by.extend(approval.operator.then(|| "operator".into()));
            json!({"by": by, "need": approval.need})
        });
        without_nulls(json!({
            "tool": format!("t{}", self.tool),
            "agents": self.agents.map(|agents| named('a', agents)),
            "allow": self.allow.as_ref().map(within),
            "origin": self.origin.map(origin),
            "never_after": label(self.never_after),
            "max_calls": self.max_calls,
            "max_total": self.max_total.map(|most| json!({"amount": most})),
            "approval": approval,
            "review": self.review.then_some(true),
            "else": self.ask.then_some("ask"),
            "observe": self.observe.then_some(true),
        }))
    }
}

impl Harm {
    fn entry(&self, index: usize) -> Value {
        without_nulls(json!({
            "id": format!("h{index}"),
            "tool": format!("t{}", self.tool),
            "by": self.by,
            "severity": self.severity,
            "when": self.when.as_ref().map(within),
            "after": label(self.after),
            "unless_from": self.unless_from.map(origin),
            "calls_above": self.calls_above,
            "total_above": self.total_above.map(|most| json!({"amount": most})),
        }))
    }
}

fn named(prefix: char, set: u8) -> Vec<String> {
    members(set).map(|index| format!("{prefix}{index}")).collect()
}

fn label(label: u8) -> Option<&'static str> {
    [None, Some("untrusted"), Some("private")][usize::from(label)]
}

fn within(amounts: &RangeInclusive<u8>) -> String {
    format!("args.amount >= {} && args.amount <= {}", amounts.start(), amounts.end())
}

fn origin(sources: u8) -> Value {
    let source = |bit: usize| match 1 << bit {
        REQUEST => "request".into(),
        FACTS => "facts.to".into(),
        _ => format!("t{bit}.to"),
    };
    json!({"to": members(sources).map(source).collect::<Vec<_>>()})
}

fn without_nulls(mut entry: Value) -> Value {
    entry.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    entry
}
