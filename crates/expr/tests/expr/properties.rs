//! Random requirements against random calls, through the real `admit` and `holds`.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use turncoat_expr::{Answer, Example, Expr, Params, Query, Scope, Want, solve};

use crate::condition;

/// Atoms that share unknowns, so that they often conflict. `N`, `S`, `<>` and `fn` are filled in at random.
const THEMES: &[&[&str]] = &[
    &[
        "args.n <> N",
        "args.i <> N",
        "args.n <> args.i",
        "args.n <> facts.a",
        "facts.a <> N",
        "args.i in [N, N]",
        "has(args.n)",
        "args.n == null",
    ],
    &[
        "args.n <> (facts.b ? N : args.i)",
        "facts.b",
        "facts.b == (args.i <> N)",
        "args.i in [facts.a, N]",
        "args.n <> {'a': 1, 'b': 2}[facts.a]",
    ],
    &[
        "args.s.fn(S)",
        "args.s <> S",
        "size(args.s) <> N",
        "args.s in [S, S]",
        "args.s == facts.a",
        "facts.a.fn(S)",
        "size(args.s) <> args.i",
        "S.fn(args.s)",
        "args.s.matches('^(ab)*$')",
        r"args.s.matches('\\bb')",
    ],
    &[
        "args.s.fn(facts.a)",
        "args.s <> facts.a",
        "facts.a == S",
        "args.s.fn(S)",
        "request.fn(args.s)",
        "args.kind == args.s",
    ],
    &[
        "args.to.fn(S)",
        "args.to.contains('@b')",
        "args.to == facts.a",
        "size(args.to) <> 3",
        "args.p.fn(S)",
        "args.p.fn('/')",
        "args.p.contains('..')",
        "args.u.contains('/.')",
        "args.u.startsWith('http://a/')",
        "args.u.matches('[A-Z]')",
    ],
    &[
        "N in args.l",
        "args.l.all(x, x <> N)",
        "args.l.exists(x, x <> args.i)",
        "size(args.l) <> N",
        "args.l[0] <> N",
        "args.l[1] <> args.l[0]",
        "args.l == [N, N]",
        "args.i in args.l",
        "args.l == []",
    ],
    &[
        "args.s in facts.a",
        "S in facts.a",
        "facts.a.all(x, x <> S)",
        "args.l.all(x, x in facts.a)",
        "args.l.exists(x, facts.a.all(y, x <> y))",
        "size(facts.a) <> N",
        "facts.a[0] == N",
        "[N, N].exists(x, x in facts.a)",
    ],
    &[
        "args.o.a <> N",
        "has(args.o.a)",
        "has(args.o.b)",
        "args.o.b == facts.a.a",
        "has(facts.a.a)",
        "facts.a.a <> N",
        "'a' in facts.a",
        "args.o == null",
        "args.rows.all(r, r.a <> N)",
        "args.rows.exists(r, has(r.b))",
        "args.rows[0].a <> args.o.a",
    ],
];

/// Where the solver promises only to be sound.
const BEYOND: &[&[&str]] = &[
    &[
        "args.n + args.i <> N",
        "args.n * 2 <> N",
        "args.n <> N",
        "args.l.exists(x, x + 1 <> N)",
        "args.l.exists_one(x, x <> N)",
        "args.l.all(x, args.l.exists(y, x - y <> N))",
    ],
    &[
        "args.l == facts.a",
        "N in facts.a",
        "N in args.l",
        "args.o == facts.a",
        "args.o == {'a': N}",
        "size(args.o) <> N",
        "args.o.all(k, k <> S)",
        "facts.a[args.s] <> N",
        "has(facts.a.a)",
        "facts.a == {}",
        "args.s in facts.a",
    ],
];

fn params() -> Params {
    let row =
        json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "integer"}, "b": {"type": "string"}}});
    Params::from_schema(&json!({"required": ["i", "s", "l", "to"], "properties": {
        "n": {"type": ["number", "null"], "maximum": 2.5}, "i": {"type": "integer", "minimum": 0},
        "s": {"type": "string", "maxLength": 3}, "kind": {"enum": ["a", "ab"]},
        "to": {"type": "string", "format": "email"}, "p": {"type": "string", "format": "path"},
        "u": {"type": "string", "format": "uri"}, "l": {"type": "array", "items": {"type": "integer"}},
        "o": {"anyOf": [row, {"type": "null"}]}, "rows": {"type": "array", "items": row, "maxItems": 2}}}))
    .unwrap()
}

struct Random(ChaCha8Rng);

impl Random {
    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from.choose(&mut self.0).unwrap().clone()
    }

    fn formula(&mut self, atoms: &[&str], depth: usize) -> String {
        let roll = if depth == 0 { 9 } else { self.0.random_range(0..9) };
        let mut inner = || self.formula(atoms, depth - 1);
        match roll {
            0 | 1 => format!("({} && {})", inner(), inner()),
            2 => format!("({} || {})", inner(), inner()),
            3 => format!("!({})", inner()),
            4 => format!("({} ? {} : {})", inner(), inner(), inner()),
            _ => {
                let mut atom = self.pick(atoms).to_owned();
                for (blank, fillers) in [
                    ("N", &["0", "1", "2", "1.5", "3"][..]),
                    ("S", &["''", "'a'", "'b'", "'ab'", "'é'"]),
                    ("<>", &["<", "<=", "==", "!=", ">", ">="]),
                    ("fn", &["startsWith", "endsWith", "contains"]),
                ] {
                    while atom.contains(blank) {
                        atom = atom.replacen(blank, self.pick(fillers), 1);
                    }
                }
                atom
            }
        }
    }

    fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..self.0.random_range(0..=most)).map(|_| self.pick(pieces)).collect()
    }

    fn list(&mut self, most: usize, item: fn(&mut Self) -> Value) -> Value {
        (0..self.0.random_range(0..=most)).map(|_| item(self)).collect()
    }

    fn integer(&mut self) -> Value {
        self.0.random_range(-1..5).into()
    }

    fn scalar(&mut self) -> Value {
        let all = [
            self.integer(),
            self.integer(),
            json!(1.5),
            json!(0.5),
            self.word(),
            self.word(),
            json!(null),
            json!(true),
            json!(false),
        ];
        self.pick(&all)
    }

    fn word(&mut self) -> Value {
        self.text(&["a", "b", "a", "b", "é", " "], 3).into()
    }

    fn row(&mut self) -> Value {
        if self.0.random() { json!({"a": self.integer()}) } else { json!({"a": self.integer(), "b": self.word()}) }
    }

    fn world(&mut self, params: &Params) -> Option<Example> {
        let mut args = json!({
            "i": self.integer(), "s": self.word(), "l": self.list(3, Self::integer),
            "to": format!("{}@{}", self.pick(&["a", "B", "ab", "b.a"]), self.pick(&["a", "b", "A.b"]))});
        let number =
            self.pick(&[json!(null), json!(0), json!(0.5), json!(1.0), json!(1.5), json!(2), json!(2.5), json!(-1)]);
        let row = self.row();
        for (name, value) in [
            ("n", number),
            ("kind", self.pick(&["a", "ab"]).into()),
            ("p", self.text(&["a", "b", "/", "..", "."], 5).into()),
            ("u", format!("http://a{}", self.text(&["a", "B", "/", ".", "?", "@"], 4)).into()),
            ("o", self.pick(&[row.clone(), row, json!(null)])),
            ("rows", self.list(2, Self::row)),
        ] {
            if self.0.random_bool(0.8) {
                args[name] = value;
            }
        }
        let mut example =
            Example { args: params.admit(&args).ok()?, request: self.text(&["a", "b"], 4), ..Example::default() };
        let map = json!({self.pick(&["a", "b"]): self.scalar()});
        let copy = self.pick(&example.args.values().collect::<Vec<_>>()).clone();
        let any = [
            self.scalar(),
            self.scalar(),
            self.list(3, Self::scalar),
            self.list(3, Self::integer),
            map,
            json!({}),
            copy,
        ];
        for (name, value) in [("a", self.pick(&any)), ("b", self.pick(&[json!(true), json!(false), json!(1)]))] {
            if self.0.random_bool(0.9) {
                example.facts.insert(name.into(), value);
            }
        }
        Some(example)
    }
}

/// How many queries were found, impossible and unknown.
fn run(themes: &[&[&str]], queries: usize) -> [usize; 3] {
    let (params, mut random) = (params(), Random(ChaCha8Rng::seed_from_u64(1)));
    let worlds: Vec<_> = (0..1500).filter_map(|_| random.world(&params)).collect();
    let mut counts = [0; 3];
    for _ in 0..queries {
        let atoms = random.pick(themes);
        let exprs: Vec<_> =
            (0..random.0.random_range(2..5)).map(|_| condition(&params, &random.formula(atoms, 2))).collect();
        let wants = [Want::True, Want::True, Want::NotFalse, Want::NotTrue];
        let require: Vec<_> = exprs.iter().map(|expr| (expr, random.pick(&wants))).collect();
        let meets = |world: &Example| require.iter().all(|(expr, want)| want.is_met(&expr.holds(&world.inputs())));
        let hint = random.0.random_bool(0.3).then(|| &worlds.choose(&mut random.0).unwrap().args);
        match solve(&Query { params: &params, require: require.clone(), hint }) {
            Answer::Found(example) => {
                assert!(meets(&example) && params.admit(&json!(example.args)) == Ok(example.args), "{require:?}");
                counts[0] += 1;
            }
            Answer::Impossible => {
                assert_eq!(worlds.iter().find(|world| meets(world)), None, "{require:?}");
                counts[1] += 1;
            }
            Answer::Unknown(_) => {
                if queries > 500 {
                    println!("unknown: {require:?}");
                }
                counts[2] += 1;
            }
        }
    }
    println!("found, impossible, unknown: {counts:?}");
    counts
}

#[test]
fn the_supported_fragment_is_decided_and_no_call_contradicts_a_proof() {
    let [found, impossible, unknown] = run(THEMES, 2000);
    assert!(found > 400 && impossible > 200 && unknown == 0);
}

#[test]
fn no_call_contradicts_a_proof_about_opaque_expressions() {
    let [found, impossible, _] = run(BEYOND, 200);
    assert!(found > 50 && impossible > 10);
}

#[test]
fn jumbled_source_is_refused_or_evaluated_without_a_panic() {
    let pieces = [
        "args", ".s", ".l", ".all(x,", ".map(x,", "x", "(", ")", "[", "]", "{", "}", ":", "?", ",", "-", "!", "+",
        "==", "&&", " in ", "1", "1e999", "0x", "'é'", "'\\", "\"", "b'a'", "é", "has(", "size(", ".", "`", "//", "\n",
    ];
    let (params, mut random) = (params(), Random(ChaCha8Rng::seed_from_u64(2)));
    let world = std::iter::repeat_with(|| random.world(&params)).flatten().next().unwrap();
    let mut compiled = 0;
    for _ in 0..30_000 {
        let source = random.text(&pieces, 7);
        match Expr::compile(&source, &Scope { args: Some(&params), ..Scope::default() }) {
            Ok(expr) => compiled += usize::from(expr.eval(&world.inputs()).is_ok()),
            Err(error) => assert!(error.offset.is_none_or(|offset| source.is_char_boundary(offset))),
        }
    }
    assert!(compiled > 100);
}
