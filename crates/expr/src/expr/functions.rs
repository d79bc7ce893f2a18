//! The functions and arithmetic operators: their names, types and results.

use cel::common::ast::operators as op;
use serde_json::Value;

use super::eval::Budget;
use super::val::{Val, text_weight};
use crate::names::quoted;
use crate::number::Num;
use crate::types::Types;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    Size,
    StartsWith,
    EndsWith,
    Contains,
    LowerAscii,
    UpperAscii,
    Trim,
    Split,
    Join,
    Replace,
    Substring,
    IndexOf,
    Int,
    Double,
    String,
}

/// The operands' types, and the result's.
pub(super) type Signature = (&'static [Types], Types);

const N: Types = Types::NUMBER;
const S: Types = Types::STRING;
const L: Types = Types::LIST;
const B: Types = Types::BOOL;

const TABLE: [(Function, &str, &[Signature]); 21] = [
    (Function::Add, op::ADD, &[(&[N, N], N), (&[S, S], S), (&[L, L], L)]),
    (Function::Subtract, op::SUBSTRACT, &[(&[N, N], N)]),
    (Function::Multiply, op::MULTIPLY, &[(&[N, N], N)]),
    (Function::Divide, op::DIVIDE, &[(&[N, N], N)]),
    (Function::Remainder, op::MODULO, &[(&[N, N], N)]),
    (Function::Negate, op::NEGATE, &[(&[N], N)]),
    (Function::Size, "size", &[(&[Types::SIZED], N)]),
    (Function::StartsWith, "startsWith", &[(&[S, S], B)]),
    (Function::EndsWith, "endsWith", &[(&[S, S], B)]),
    (Function::Contains, "contains", &[(&[S, S], B)]),
    (Function::LowerAscii, "lowerAscii", &[(&[S], S)]),
    (Function::UpperAscii, "upperAscii", &[(&[S], S)]),
    (Function::Trim, "trim", &[(&[S], S)]),
    (Function::Split, "split", &[(&[S, S], L)]),
    (Function::Join, "join", &[(&[L], S), (&[L, S], S)]),
    (Function::Replace, "replace", &[(&[S, S, S], S)]),
    (Function::Substring, "substring", &[(&[S, N], S), (&[S, N, N], S)]),
    (Function::IndexOf, "indexOf", &[(&[S, S], N)]),
    (Function::Int, "int", &[(&[N], N), (&[S], N)]),
    (Function::Double, "double", &[(&[N], N), (&[S], N)]),
    (Function::String, "string", &[(&[N], S), (&[S], S), (&[B], S)]),
];

impl Function {
    pub(super) fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
        TABLE.iter().map(|row| row.1).filter(|name| name.starts_with(char::is_alphabetic))
    }

    /// As it is written in an expression.
    pub(super) fn name(self) -> &'static str {
        TABLE.iter().find(|row| row.0 == self).map_or("", |row| row.1.trim_matches('_'))
    }

    pub(super) fn signatures(self) -> &'static [Signature] {
        TABLE.iter().find(|row| row.0 == self).map_or(&[], |row| row.2)
    }

    pub(super) fn takes(self, count: usize) -> bool {
        self.signatures().iter().any(|(operands, _)| operands.len() == count)
    }

    pub(super) fn mismatch(self, operands: impl Iterator<Item = Types>) -> String {
        let operands: Vec<_> = operands.map(|types| types.to_string()).collect();
        format!("`{}` can't be applied to {}", self.name(), operands.join(" and "))
    }

    pub(super) fn apply(self, operands: &[Val<'_>], budget: &Budget) -> Result<Val<'static>, String> {
        use Val::{Bool, List, Map, Str};
        if self != Self::Size || matches!(operands, [Str(_)]) {
            operands.iter().try_for_each(|operand| budget.spend(operand.weight()))?;
        }
        let text = |text: String| Str(text.into());
        let count = |count: usize| Val::Num(count.into());
        Ok(match (self, operands) {
            (Self::Add, [Str(a), Str(b)]) => text([&**a, b].concat()),
            (Self::Add, [List(a), List(b)]) => List([&**a, b].concat().into()),
            (Self::Negate, [Val::Num(n)]) => Val::Num(Self::Subtract.arithmetic(Num::ZERO, *n)?),
            (Self::Size, [Str(s)]) => count(s.chars().count()),
            (Self::Size, [List(items)]) => count(items.len()),
            (Self::Size, [Map(map)]) => count(map.len()),
            (Self::StartsWith, [Str(s), Str(part)]) => Bool(s.starts_with(&**part)),
            (Self::EndsWith, [Str(s), Str(part)]) => Bool(s.ends_with(&**part)),
            (Self::Contains, [Str(s), Str(part)]) => Bool(s.contains(&**part)),
            (Self::LowerAscii, [Str(s)]) => text(s.to_ascii_lowercase()),
            (Self::UpperAscii, [Str(s)]) => text(s.to_ascii_uppercase()),
            (Self::Trim, [Str(s)]) => text(s.trim().into()),
            (Self::Split, [Str(s), Str(separator)]) => {
                budget.spend(s.matches(&**separator).count())?;
                let parts = s.split(&**separator).filter(|part| !separator.is_empty() || !part.is_empty());
                List(parts.map(Value::from).collect())
            }
            (Self::Join, [List(items)]) => text(join(items, "", budget)?),
            (Self::Join, [List(items), Str(separator)]) => text(join(items, separator, budget)?),
            (Self::Replace, [Str(s), Str(old), Str(new)]) => {
                budget.spend(text_weight(s.matches(&**old).count().saturating_mul(new.len())))?;
                text(s.replace(&**old, new))
            }
            (Self::Substring, [Str(s), Val::Num(start)]) => text(substring(s, *start, s.chars().count().into())?),
            (Self::Substring, [Str(s), Val::Num(start), Val::Num(end)]) => text(substring(s, *start, *end)?),
            (Self::IndexOf, [Str(s), Str(part)]) => {
                s.find(&**part).map_or(Val::Num(Num::Int(-1)), |at| count(s[..at].chars().count()))
            }
            (Self::Int, [Val::Num(Num::Float(x))]) => Val::Num(Num::float(x.trunc()).unwrap_or(Num::ZERO)),
            (Self::Int | Self::Double, [Val::Num(n)]) => Val::Num(*n),
            (Self::Int | Self::Double, [Str(s)]) => {
                let double = || s.parse().ok().filter(|_| self == Self::Double).and_then(Num::float);
                let parsed = s.parse::<i64>().ok().map(|n| Num::Int(n.into())).or_else(double);
                Val::Num(parsed.ok_or_else(|| format!("`{}` can't read {}", self.name(), quoted(s)))?)
            }
            (Self::String, [Str(s)]) => text(s.to_string()),
            (Self::String, [Val::Num(n)]) => text(n.to_string()),
            (Self::String, [Bool(b)]) => text(b.to_string()),
            (_, [Val::Num(a), Val::Num(b)]) => Val::Num(self.arithmetic(*a, *b)?),
            _ => return Err(self.mismatch(operands.iter().map(Val::types))),
        })
    }

    /// Exact where the operands and the result are 64-bit whole numbers, and otherwise in doubles.
    fn arithmetic(self, a: Num, b: Num) -> Result<Num, String> {
        if b == Num::ZERO && matches!(self, Self::Divide | Self::Remainder) {
            return Err("division by zero".into());
        }
        let exact = match (self, a, b) {
            (Self::Add, Num::Int(a), Num::Int(b)) => Some(a + b),
            (Self::Subtract, Num::Int(a), Num::Int(b)) => Some(a - b),
            (Self::Multiply, Num::Int(a), Num::Int(b)) => a.checked_mul(b),
            (Self::Divide, Num::Int(a), Num::Int(b)) => (a % b == 0).then(|| a / b),
            (Self::Remainder, Num::Int(a), Num::Int(b)) => Some(a % b),
            _ => None,
        };
        let (x, y) = (a.as_f64(), b.as_f64());
        let rounded = match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Remainder => x % y,
            _ => return Err(self.mismatch([N, N].into_iter())),
        };
        exact.map(Num::int).or_else(|| Num::float(rounded)).ok_or_else(|| "a number grew too large".into())
    }
}

fn join(items: &[Value], separator: &str, budget: &Budget) -> Result<String, String> {
    budget.spend(text_weight(items.len().saturating_mul(separator.len())))?;
    let parts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
    Ok(parts.ok_or("`join` needs a list of strings")?.join(separator))
}

fn substring(text: &str, start: Num, end: Num) -> Result<String, String> {
    match (start.as_usize(), end.as_usize()) {
        (Some(from), Some(to)) if from <= to && to <= text.chars().count() => {
            Ok(text.chars().take(to).skip(from).collect())
        }
        _ => Err(format!("`substring` can't take {start} to {end} of this string")),
    }
}
