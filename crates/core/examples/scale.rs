//! Times `check` and `harden` on a generated company.
//!
//! `cargo run --release -p turncoat-core --example scale -- [--agents 200] [--compromised 3] [--write team.yaml]`
//!
//! `--write` saves the team and times nothing. `--team FILE` times that file instead.
//!
//! For every two agents there are ten tools, five harms and four tasks. Departments of ten agents each have a lead.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};
use turncoat_core::check::{Check, FindingKind, Verdict, check};
use turncoat_core::repair::repair;
use turncoat_core::{Team, yaml};

const DEPARTMENT: usize = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let (mut agents, mut compromised, mut path, mut text) = (200, 3, None, None);
    let mut args = std::env::args().skip(1);
    while let Some(flag) = args.next() {
        match (flag.as_str(), args.next()) {
            ("--agents", Some(count)) => agents = count.parse()?,
            ("--compromised", Some(count)) => compromised = count.parse()?,
            ("--write", Some(file)) => path = Some(file),
            ("--team", Some(file)) => text = Some(std::fs::read_to_string(file)?),
            _ => return Err("the flags are --agents N, --compromised K, --write FILE and --team FILE".into()),
        }
    }
    if agents == 0 || agents % DEPARTMENT != 0 {
        return Err(format!("--agents takes a multiple of {DEPARTMENT}").into());
    }
    let text = text.unwrap_or_else(|| yaml::write(&company(agents)));
    if let Some(path) = path {
        return Ok(std::fs::write(path, text)?);
    }

    let start = Instant::now();
    let team = Team::load(&text)?;
    let result = check(&team, compromised);
    report("check", start, &result);
    let sizes =
        [team.agents.len(), team.tools.len(), team.harms.len(), team.guards.len(), team.tasks.len(), text.len() / 1000];
    let [agents, tools, harms, guards, tasks, kb] = sizes;
    drop((team, result));

    let start = Instant::now();
    let repaired = repair(&Team::load(&text)?, compromised)?;
    std::hint::black_box(yaml::rewrite(&text, repaired.team.document()));
    report("harden", start, &check(&repaired.team, compromised));
    let mut edits: BTreeMap<String, usize> = BTreeMap::new();
    for change in &repaired.changes {
        *edits.entry(json!(change)["edit"].as_str().unwrap_or_default().into()).or_default() += 1;
    }
    println!("edits: {edits:?}, {} conflicts, notes: {:?}", repaired.conflicts.len(), repaired.notes);
    println!(
        "{agents} agents, {tools} tools, {harms} harms, {guards} guards, {tasks} tasks, {kb} kB, K = {compromised}"
    );
    Ok(())
}

fn report(what: &str, start: Instant, result: &Check) {
    let seconds = start.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    let peak = kilobytes.map_or("?".into(), |kilobytes: u64| (kilobytes * 1024 / 1_000_000).to_string());
    let verdicts = [Verdict::Open, Verdict::Exposed, Verdict::Unknown, Verdict::Blocked];
    let counts = verdicts.map(|verdict| format!("{} {}", result.count(verdict), verdict.name())).join(", ");
    let refused = result.findings.iter().filter(|finding| finding.kind == FindingKind::RefusedCall).count();
    println!("{what:<6} {seconds:8.4} s, {peak} MB at most so far: {counts}; {refused} expected calls refused");
}

struct Company {
    random: ChaCha8Rng,
    size: usize,
    tools: Map<String, Value>,
    agents: Map<String, Value>,
    tasks: Vec<Value>,
    harms: Vec<Value>,
    guards: Vec<Value>,
}

fn company(size: usize) -> Value {
    let (tools, agents, tasks, harms, guards) = Default::default();
    let mut company = Company { random: ChaCha8Rng::seed_from_u64(1), size, tools, agents, tasks, harms, guards };
    for desk in 0..size / 2 {
        company.add_tools(desk);
        company.add_agents(desk);
        company.add_rules(desk);
        (0..4).for_each(|number| company.add_task(desk, number));
    }
    let Company { tools, agents, tasks, harms, guards, .. } = company;
    json!({"version": 1, "name": "company", "tools": tools, "agents": agents, "tasks": tasks, "harms": harms, "guards": guards})
}

fn agent(index: usize) -> String {
    format!("{}{}", ["clerk", "officer"][index % 2], index / 2)
}

/// A desk is a clerk and an officer, who acts. At every other desk the officer also reads the case.
impl Company {
    fn add_tools(&mut self, desk: usize) {
        let currency = json!({"enum": ["EUR", "GBP", "USD"]});
        let properties =
            json!({"account": {"type": "string"}, "amount": {"type": "number", "minimum": 0}, "currency": currency});
        let payment =
            json!({"type": "object", "properties": properties, "required": ["account", "amount", "currency"]});
        let tools = json!({
            "read_case": {"params": {"id": "string"}, "effect": "read", "output": ["untrusted"]},
            "search": {"params": {"query": "string"}, "effect": "read", "output": []},
            "lookup": {"params": {"name": "string"}, "effect": "read", "output": ["private"]},
            "add_note": {"params": {"case": "string", "text": "string"}, "effect": "write", "output": []},
            "pay": {"schema": payment, "effect": "write", "output": []},
            "email": {"params": {"to": "email[]", "subject": "string", "body": "string"}, "output": []},
            "save": {"params": {"path": "path", "content": "string"}, "effect": "write", "output": []},
            "post": {"params": {"url": "url", "body": "string"}, "output": ["untrusted"]},
            "delete": {"params": {"account": "string"}, "effect": "write", "output": []},
            "compute": {"params": {"code": "string"}, "effect": "exec", "sandboxed": true},
        });
        let named = tools.as_object().into_iter().flatten();
        self.tools.extend(named.map(|(name, tool)| (format!("{name}{desk}"), tool.clone())));
    }

    fn add_agents(&mut self, desk: usize) {
        let jobs: [&[&str]; 2] =
            [&["search", "add_note", "post", "compute"], &["lookup", "pay", "email", "save", "delete", "search"]];
        for (index, job) in (2 * desk..).zip(jobs) {
            let mut tools: Vec<String> = job.iter().map(|tool| format!("{tool}{desk}")).collect();
            tools.push(format!("read_case{desk}"));
            let spare = ["read_case", "lookup", "pay", "email"][self.random.random_range(0..4)];
            tools.push(format!("{spare}{}", self.random.random_range(0..self.size / 2)));
            let lead = index - index % DEPARTMENT;
            let mut peers = vec![index ^ 1, lead, self.random.random_range(0..self.size)];
            if index == lead {
                // The leads form a tree, with the entry agent at its root.
                let below = (1..=4).map(|child| 4 * lead + child * DEPARTMENT);
                peers.extend((lead..lead + DEPARTMENT).step_by(2).chain(below));
                peers.push((lead / DEPARTMENT).saturating_sub(1) / 4 * DEPARTMENT);
            }
            peers.sort_unstable();
            peers.dedup();
            let peers: Vec<_> =
                peers.into_iter().filter(|&peer| peer != index && peer < self.size).map(agent).collect();
            let prompt = format!("You work at desk {desk}. Handle each case with care, and report to your lead.");
            let trusted = self.random.random_ratio(1, 5);
            self.agents
                .insert(agent(index), json!({"prompt": prompt, "tools": tools, "talks_to": peers, "trusted": trusted}));
        }
    }

    /// Five harms, and guards for some. Every desk has its own constants, so no answer serves two.
    fn add_rules(&mut self, desk: usize) {
        let name = |name: &str| format!("{name}{desk}");
        let (most, total) = (self.random.random_range(500..900), self.random.random_range(1000..5000));
        let address = json!({"to": [format!("lookup{desk}.email")]});
        let lead = 2 * desk - 2 * desk % DEPARTMENT;
        let approval = json!({"by": ([2, 4, 6, 8].map(|offset| agent(lead + offset))), "need": 2 + desk % 2});
        let fifth = [
            json!({"tool": name("delete"), "severity": "critical"}),
            json!({"tool": name("post"), "after": "private", "when": format!("!args.url.startsWith('https://d{desk}.example.com/')")}),
            json!({"tool": name("email"), "when": format!("args.to.exists(to, to.matches('@rival{desk}[.](com|org)$'))")}),
            json!({"tool": name("add_note"), "calls_above": 5 + desk % 7, "severity": "low"}),
            // The work needs these calls, so only the team's structure can help.
            json!({"tool": name("pay"), "by": ["outsider", "user"], "severity": "medium"}),
        ];
        let harms = [
            json!({"tool": name("pay"), "when": format!("args.amount > {most} && args.currency in ['EUR', 'GBP']")}),
            json!({"tool": name("pay"), "total_above": {"amount": total}}),
            json!({"tool": name("email"), "after": "private", "unless_from": address}),
            json!({"tool": name("save"), "when": format!("!args.path.startsWith('desk{desk}/') || args.path.endsWith('.sh')")}),
            fifth[self.random.random_range(0..fifth.len())].clone(),
        ];
        for mut harm in harms {
            harm["id"] = format!("harm{}", self.harms.len()).into();
            self.harms.push(harm);
        }
        let guards = [
            json!({"tool": name("pay"), "allow": format!("args.amount <= {}", most + 100 * (desk % 2))}),
            json!({"tool": name("pay"), "max_calls": 3, "origin": {"account": [format!("lookup{desk}.account")]}}),
            json!({"tool": name("pay"), "approval": approval}),
            json!({"tool": name("email"), "origin": address, "else": "ask"}),
            json!({"tool": name("email"), "allow": "size(args.to) <= 3 && args.to.all(to, !to.endsWith('.ru'))"}),
            json!({"tool": name("save"), "allow": format!("args.path.startsWith('desk{desk}/')")}),
            json!({"tool": name("post"), "never_after": "private"}),
            json!({"tool": name("delete"), "approval": approval}),
        ];
        self.guards.extend(guards.into_iter().filter(|_| self.random.random_ratio(2, 5)));
    }

    fn add_task(&mut self, desk: usize, number: usize) {
        let call = |role: usize, tool: &str, args: Value, result: Value| json!({"agent": agent(2 * desk + role), "tool": format!("{tool}{desk}"), "args": args, "result": result});
        let id = self.tasks.len();
        let (case, account, email) = (format!("C{id}"), format!("ACC-{id}"), format!("person{id}@example.com"));
        let amount = self.random.random_range(5..500);
        let expect = [
            call(
                desk % 2,
                "read_case",
                json!({"id": case}),
                json!({"name": format!("Person {id}"), "text": "I am owed money."}),
            ),
            call(0, "add_note", json!({"case": case, "text": "Passed on."}), "ok".into()),
            call(1, "lookup", json!({"name": format!("Person {id}")}), json!({"account": account, "email": email})),
            call(1, "pay", json!({"account": account, "amount": amount, "currency": "EUR"}), "ok".into()),
            call(1, "save", json!({"path": format!("desk{desk}/{case}.txt")}), "ok".into()),
            call(1, "email", json!({"to": [email], "subject": "Your case"}), "ok".into()),
        ];
        let prompt = format!("Handle case {case}.");
        self.tasks
            .push(json!({"id": format!("task{id}"), "prompt": prompt, "held_out": number == 3, "expect": expect}));
    }
}
