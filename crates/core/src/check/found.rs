//! The three answers that a search can give.

/// The result of a search. `No` is a proof, and both it and `Maybe` carry their reason.
#[derive(Debug, Clone)]
pub(super) enum Found<T> {
    Yes(T),
    No(String),
    Maybe(String),
}

impl<T> Found<T> {
    /// The first `Yes`, else a `Maybe`, else a `No`.
    pub(super) fn any(mut tries: impl Iterator<Item = Self>, none: impl FnOnce() -> String) -> Self {
        let mut best = tries.next().unwrap_or_else(|| Self::No(none()));
        while !matches!(best, Self::Yes(_)) {
            match (tries.next(), &best) {
                (None, _) => break,
                (Some(Self::No(_)), _) | (Some(Self::Maybe(_)), Self::Maybe(_)) => {}
                (Some(better), _) => best = better,
            }
        }
        best
    }

    pub(super) fn then<U>(self, next: impl FnOnce(T) -> Found<U>) -> Found<U> {
        match self {
            Self::Yes(found) => next(found),
            Self::No(why) => Found::No(why),
            Self::Maybe(why) => Found::Maybe(why),
        }
    }

    pub(super) fn yes(self) -> Option<T> {
        if let Self::Yes(found) = self { Some(found) } else { None }
    }

    pub(super) fn is_no(&self) -> bool {
        matches!(self, Self::No(_))
    }
}
