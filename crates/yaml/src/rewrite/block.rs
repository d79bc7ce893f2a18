//! Adds and removes the entries of a block list or map.

use super::editor::{Editor, Item};
use super::plan::{Fate, Plan};
use crate::render::{Entry, Spot};
use crate::text::{self, break_before, line_end};
use crate::tree::Node;

impl<'t> Editor<'t> {
    pub(super) fn lay_out_block(&mut self, items: &[Item<'t>], plan: &Plan, indent: usize, top: bool) {
        let ends: Vec<_> = items.iter().map(|item| line_end(self.text, item.value.end)).collect();
        let spaced = items.len() > 1 && ends[..ends.len() - 1].iter().all(|end| self.blank_after(*end).is_some());
        let separator = |blank: bool| format!("{}{}", if blank { "\n\n" } else { "\n" }, " ".repeat(indent));
        let between = separator(spaced);
        let first_staying = (0..items.len()).find(|index| plan.stays(*index));

        if !plan.added[0].is_empty() {
            let spot = Spot { block_scalars: true, ..self.spot(indent, ends[0], items[0].value) };
            self.insert(items[0].lead, self.block_entries(&plan.added[0], spot, &between) + &between);
        }
        for (index, item) in items.iter().enumerate() {
            match &plan.fates[index] {
                Fate::Keep(..) | Fate::KeepMerge => {}
                Fate::Swap(entries) => {
                    let spot = self.spot(indent, ends[index], item.value);
                    self.splice(item.lead..ends[index], self.block_entries(entries, spot, &between));
                }
                Fate::Drop => self.drop_lines(item, ends[index], first_staying.is_some_and(|first| first < index)),
            }
            if !plan.added[index + 1].is_empty() {
                let at = self.after_own_comments(ends[index], indent);
                let mut spot = self.spot(indent, at, item.value);
                let section = top && item.key.is_some();
                // One section's style says nothing of another's.
                spot.like = spot.like.filter(|_| !section);
                let apart = section && (index + 1 == items.len() || self.blank_after(at).is_some());
                let before = separator((spaced || apart) && !self.keeps_blanks(item.value));
                self.insert(at, before.clone() + &self.block_entries(&plan.added[index + 1], spot, &before));
            }
        }
        // A first entry that shares its line with a dash hands that line to the next one.
        if let Some(first) = first_staying.filter(|first| *first > 0)
            && break_before(self.text, items[0].lead).is_none()
            && (0..first).all(|index| !self.text[ends[index]..items[index + 1].lead].contains('#'))
        {
            self.delete(items[0].lead..items[first].lead);
        }
    }

    fn block_entries(&self, entries: &[Entry], spot: Spot, separator: &str) -> String {
        entries.iter().map(|entry| self.look.entry(*entry, spot)).collect::<Vec<_>>().join(separator)
    }

    /// Removes an entry's lines, and a blank line that only set it apart.
    fn drop_lines(&mut self, item: &Item, end: usize, follows_another: bool) {
        let Some(start) = break_before(self.text, item.lead) else { return self.delete(item.lead..end) };
        let blank_after = self.blank_after(end);
        self.delete(match break_before(self.text, start) {
            Some(blank_before) if follows_another && blank_after.is_some() => blank_before..end,
            _ if !follows_another && self.next_is_sibling(item, end) => start..blank_after.unwrap_or(end),
            _ => start..end,
        });
    }

    /// Whether the node ends in a `|+` scalar, to which a blank line would belong.
    fn keeps_blanks(&self, node: &Node) -> bool {
        match node.children().last() {
            Some(last) => self.keeps_blanks(last),
            None => text::keeps_blanks(&self.text[node.start..node.end]),
        }
    }

    fn next_is_sibling(&self, item: &Item, end: usize) -> bool {
        let next = text::next_token(self.text, end);
        next < self.text.len() && text::column(self.text, next) == text::column(self.text, item.lead)
    }

    /// The end of the next line, if it is blank. The end of the file counts as one.
    fn blank_after(&self, at: usize) -> Option<usize> {
        text::lines_after(self.text, at).next().filter(|(line, _)| line.trim().is_empty()).map(|(_, end)| end)
    }

    /// Comments indented under an entry belong to it, so a new entry goes below them.
    fn after_own_comments(&self, end: usize, indent: usize) -> usize {
        let own = |line: &str| text::indent_of(line) > indent && line.trim_start().starts_with('#');
        text::lines_after(self.text, end).take_while(|(line, _)| own(line)).last().map_or(end, |(_, end)| end)
    }
}
