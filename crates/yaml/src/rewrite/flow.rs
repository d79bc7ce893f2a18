//! Adds and removes the entries of a list or map in brackets.

use super::editor::{Editor, Item};
use super::plan::{Fate, Plan};
use crate::render::Entry;
use crate::text::{BLANKS, break_before, ends_line, indentation, line_end, next_token, skip_blanks};

impl<'t> Editor<'t> {
    pub(super) fn lay_out_flow(&mut self, items: &[Item<'t>], plan: &Plan) {
        let Some(last) = items.last() else { return };
        for (index, item) in items.iter().enumerate() {
            if !plan.added[index].is_empty() {
                self.insert(item.lead, self.flow_entries(&plan.added[index], item) + &self.separator(item));
            }
            match &plan.fates[index] {
                Fate::Keep(..) | Fate::KeepMerge => {}
                Fate::Swap(entries) => self.splice(item.lead..item.value.end, self.flow_entries(entries, item)),
                Fate::Drop => self.drop_item(item),
            }
        }
        if !plan.added[items.len()].is_empty() {
            self.append(last, &plan.added[items.len()]);
        } else if self.comma_after(last).is_none()
            && let Some(new_last) = (0..items.len()).rfind(|index| plan.stays(*index))
            && let Some(comma) = self.comma_after(&items[new_last])
        {
            let spaces_end =
                if ends_line(self.text, comma + 1) { comma + 1 } else { skip_blanks(self.text, comma + 1) };
            self.delete(comma..spaces_end);
        }
    }

    fn append(&mut self, last: &Item<'t>, entries: &[Entry]) {
        let written = self.separator(last) + &self.flow_entries(entries, last);
        let end = last.value.end;
        let comma = self.comma_after(last);
        let after = comma.map_or(end, |comma| comma + 1);
        match written.strip_prefix(',') {
            // A comment after the last entry stays with it.
            Some(lines) if lines.starts_with('\n') && ends_line(self.text, after) => {
                self.insert(end, if comma.is_some() { "" } else { "," });
                self.insert(line_end(self.text, after), format!("{lines}{}", if comma.is_some() { "," } else { "" }));
            }
            _ => self.insert(end, written),
        }
    }

    fn drop_item(&mut self, item: &Item) {
        let comma = self.comma_after(item);
        let end = comma.map_or(item.value.end, |comma| comma + 1);
        self.delete(match (break_before(self.text, item.lead), ends_line(self.text, end)) {
            (Some(start), true) => start..line_end(self.text, end),
            (None, true) => self.text[..item.lead].trim_end_matches(BLANKS).len()..end,
            _ if comma.is_some() => item.lead..skip_blanks(self.text, end),
            _ => item.lead..end,
        });
    }

    fn comma_after(&self, item: &Item) -> Option<usize> {
        Some(next_token(self.text, item.value.end)).filter(|at| self.text[*at..].starts_with(','))
    }

    fn separator(&self, neighbour: &Item) -> String {
        indentation(self.text, neighbour.lead).map_or(self.look.comma().to_owned(), |indent| format!(",\n{indent}"))
    }

    fn flow_entries(&self, entries: &[Entry], neighbour: &Item) -> String {
        let like = neighbour.value;
        let one_liner = like.counterpart(None).is_some() && !self.text[like.start..like.end].contains('\n');
        let indent = indentation(self.text, neighbour.lead).filter(|_| !one_liner);
        let written: Vec<_> = entries.iter().map(|entry| self.look.flow_entry(*entry, indent, Some(like))).collect();
        written.join(&self.separator(neighbour))
    }
}
