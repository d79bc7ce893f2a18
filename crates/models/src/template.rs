/// Fills each `{name}` in a prompt. It takes one pass, so braces in a value are never taken for a slot.
pub fn fill(template: &str, slots: &[(&str, &str)]) -> String {
    let pieces = template.trim_end().split(['{', '}']);
    pieces.map(|piece| slots.iter().find(|slot| slot.0 == piece).map_or(piece, |slot| slot.1)).collect()
}
