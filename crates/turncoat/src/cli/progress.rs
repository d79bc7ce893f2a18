//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use turncoat::models::{Progress, Spec};
use turncoat::runtime::Update;

use super::output::note;

/// The least time between two plain lines.
const PAUSE: Duration = Duration::from_secs(5);

struct Meter {
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    fn new(total: u64, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        if std::io::stderr().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Self { bar, last_line: Instant::now() }
    }

    fn line(&mut self, text: impl FnOnce() -> String) {
        if self.bar.is_hidden() && self.last_line.elapsed() >= PAUSE {
            self.last_line = Instant::now();
            note(&text());
        }
    }
}

/// For a model's download and its other slow steps.
pub fn of_opening() -> impl Fn(Progress<'_>) + Send + Sync {
    let current: Mutex<Option<(String, Meter)>> = Mutex::new(None);
    move |Progress { step, done_bytes, total_bytes }| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(name, _)| name != step);
        let (_, meter) = current.get_or_insert_with(|| {
            note(&format!("{step} ({})", DecimalBytes(total_bytes)));
            (step.into(), Meter::new(total_bytes, "[{bar:30}] {percent}%, {decimal_bytes_per_sec}, {eta} left"))
        });
        meter.bar.set_position(done_bytes);
        meter.line(|| format!("  {}%", done_bytes * 100 / total_bytes.max(1)));
    }
}

/// For up to `total` episodes. The scripted agent's replays come on top of those, and are counted apart.
pub fn of_episodes(total: usize) -> impl Fn(Update<'_>) + Send + Sync {
    let template =
        if total == 0 { "{elapsed} {wide_msg}" } else { "[{bar:20}] {pos}/{len} episodes in {elapsed} {wide_msg}" };
    let state = Mutex::new((Meter::new(total as u64, template), 0, 0));
    move |Update { stage, episode, spent }| {
        let (meter, harmed, replays) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        if episode.setup.model == Some(Spec::Scripted.to_string()) {
            *replays += 1;
            let status = format!("({stage}): {replays} replays");
            meter.line(|| status.clone());
            return meter.bar.set_message(status);
        }
        *harmed += usize::from(episode.harms().next().is_some());
        let status = format!("({stage}): {harmed} harmed, {} tokens", spent.tokens());
        meter.bar.inc(1);
        let (done, seconds) = (meter.bar.position(), meter.bar.elapsed().as_secs());
        meter.line(|| format!("{done}/{total} episodes in {seconds}s {status}"));
        meter.bar.set_message(status);
    }
}
