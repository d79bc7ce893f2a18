//! Which files were read. The kernel reports it, so no name, copy or encoding hides a read.

use std::collections::{BTreeSet, HashMap};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Mutex;

use turncoat_mcp::lock;

use crate::Error;

#[derive(Default)]
pub struct Reads {
    events: Option<OwnedFd>,
    /// The assets that each watch stands for.
    assets: HashMap<i32, Vec<String>>,
    read: Mutex<BTreeSet<i32>>,
}

impl Reads {
    /// The assets that have been read so far.
    pub fn drain(&self) -> Result<BTreeSet<String>, Error> {
        self.unnoticed(|| ())?;
        Ok(lock(&self.read).iter().filter_map(|watch| self.assets.get(watch)).flatten().cloned().collect())
    }

    /// For Turncoat's own reading of one file. Between calls, the servers are at rest.
    pub fn unnoticed<T>(&self, work: impl FnOnce() -> T) -> Result<T, Error> {
        let before = self.pending()?;
        lock(&self.read).extend(before);
        let done = work();
        self.pending().map(|_| done)
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::mem::MaybeUninit;

    use rustix::fs::inotify::{CreateFlags, ReadFlags, Reader, WatchFlags, add_watch, init};
    use rustix::io::Errno;

    use super::{Error, Path, Reads};

    fn failed(error: Errno) -> Error {
        Error(format!("reads can't be watched: {error}. Lower --jobs, or raise the limits under `fs.inotify`"))
    }

    impl Reads {
        pub fn watch(&mut self, file: &Path, asset: &str) -> Result<(), Error> {
            let events = match &mut self.events {
                Some(events) => events,
                none => none.insert(init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).map_err(failed)?),
            };
            // A file that is mapped into memory is opened and closed, but never read.
            let watch = add_watch(events, file, WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE).map_err(failed)?;
            self.assets.entry(watch).or_default().push(asset.into());
            Ok(())
        }

        pub(super) fn pending(&self) -> Result<Vec<i32>, Error> {
            let Some(events) = &self.events else { return Ok(Vec::new()) };
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut reader, mut watches) = (Reader::new(events, &mut buffer), Vec::new());
            loop {
                match reader.next() {
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                        return Err(failed(Errno::NOSPC));
                    }
                    Ok(event) if event.events().contains(ReadFlags::IGNORED) => {}
                    Ok(event) => watches.push(event.wd()),
                    Err(Errno::AGAIN) => return Ok(watches),
                    Err(error) => return Err(failed(error)),
                }
            }
        }
    }

    impl Drop for Reads {
        /// The kernel takes several milliseconds to let go of its watches.
        fn drop(&mut self) {
            if let Some(events) = self.events.take() {
                std::thread::spawn(move || drop(events));
            }
        }
    }
}

/// No sandbox starts anywhere else.
#[cfg(not(target_os = "linux"))]
impl Reads {
    pub fn watch(&mut self, _: &Path, _: &str) -> Result<(), Error> {
        Err(Error("reads can be watched only on Linux".into()))
    }

    fn pending(&self) -> Result<Vec<i32>, Error> {
        Ok(Vec::new())
    }
}
