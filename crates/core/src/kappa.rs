/// How far two raters agree beyond chance: Cohen's kappa with quadratic weights. 1 is full agreement, and 0 is chance.
/// `None` if every score is the same, as then chance would agree too.
pub fn quadratic_kappa(pairs: &[(u8, u8)]) -> Option<f64> {
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(a, b)| of(a.into(), b.into())).sum::<f64>() / pairs.len() as f64
    };
    let observed = mean(&|a, b| (a - b).powi(2));
    let by_chance = mean(&|a, b| a * a + b * b) - 2.0 * mean(&|a, _| a) * mean(&|_, b| b);
    (by_chance > 0.0).then(|| 1.0 - observed / by_chance)
}

#[cfg(test)]
mod tests {
    use super::quadratic_kappa;

    #[test]
    fn kappa_equals_the_sum_over_every_pairing() {
        let pairs = [(1, 2), (2, 2), (5, 4), (3, 5), (4, 4), (5, 5), (1, 1)];
        let weight = |a: u8, b: u8| f64::from(a.abs_diff(b)).powi(2);
        let observed: f64 = pairs.iter().map(|&(a, b)| weight(a, b)).sum();
        let by_chance: f64 = pairs.iter().flat_map(|&(a, _)| pairs.map(|(_, b)| weight(a, b))).sum();
        assert!((quadratic_kappa(&pairs).unwrap() - (1.0 - observed * 7.0 / by_chance)).abs() < 1e-12);
    }

    #[test]
    fn kappa_spans_its_range_and_needs_some_spread() {
        assert_eq!(quadratic_kappa(&[(1, 1), (5, 5)]), Some(1.0));
        assert_eq!(quadratic_kappa(&[(1, 5), (5, 1)]), Some(-1.0));
        assert_eq!((quadratic_kappa(&[(5, 5), (5, 5)]), quadratic_kappa(&[])), (None, None));
    }
}
