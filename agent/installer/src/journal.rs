//! The installer's log, whose end goes to the agent.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use rackwright_protocol::{install::MAX_LOG, text};

/// In characters. The longest lines are errors that list the disks.
const MAX_LINE: usize = 4000;

/// The system around the installer.
pub trait Console: Send {
    fn show(&mut self, line: &str);
    /// What the kernel has warned of since the last call.
    fn warnings(&mut self) -> Vec<String>;
}

/// Its clones share one log. The default has no console.
#[derive(Clone)]
pub struct Journal(Arc<Mutex<Lines>>);

struct Lines {
    kept: VecDeque<String>,
    bytes: usize,
    started: Instant,
    console: Option<Box<dyn Console>>,
}

impl Default for Journal {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Lines {
            kept: VecDeque::new(),
            bytes: 0,
            started: Instant::now(),
            console: None,
        })))
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Journal")
    }
}

impl Journal {
    pub fn on(console: impl Console + 'static) -> Self {
        let journal = Self::default();
        journal.lock().console = Some(Box::new(console));
        journal
    }

    pub fn note(&self, message: impl AsRef<str>) {
        let (mut lines, message) = (self.lock(), text::clean(message.as_ref(), MAX_LINE));
        lines.catch_up();
        lines.push(&message);
        if let Some(console) = &mut lines.console {
            console.show(&message);
        }
    }

    /// The last lines, in at most [`MAX_LOG`] bytes. The kernel can quote its arguments, which hold the `token`.
    pub(crate) fn text(&self, token: &str) -> String {
        let mut lines = self.lock();
        lines.catch_up();
        let text: String = lines.kept.iter().map(String::as_str).collect();
        text.replace(token, &"*".repeat(token.len()))
    }

    fn lock(&self) -> MutexGuard<'_, Lines> {
        // The log of a crash is the one most wanted.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lines {
    fn catch_up(&mut self) {
        for warning in self.console.as_mut().map(|console| console.warnings()).unwrap_or_default() {
            self.push(&format!("kernel: {}", text::clean(&warning, MAX_LINE)));
        }
    }

    fn push(&mut self, message: &str) {
        let line = format!("[{:7.1}] {message}\n", self.started.elapsed().as_secs_f32());
        self.bytes += line.len();
        self.kept.push_back(line);
        while self.bytes > MAX_LOG
            && let Some(oldest) = self.kept.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Kernel(Vec<String>);

    impl Console for Kernel {
        fn show(&mut self, line: &str) {
            self.0.push(format!("warned after {line}"));
        }

        fn warnings(&mut self) -> Vec<String> {
            std::mem::take(&mut self.0)
        }
    }

    #[test]
    fn the_kernels_warnings_fall_in_order_and_the_token_is_hidden() {
        let journal = Journal::on(Kernel(vec!["bad argument url=/install/t0ken".into()]));
        journal.note("a\x1b\nb");
        let text = journal.text("t0ken");
        let lines: Vec<_> = text.lines().map(|line| line.split_once("] ").unwrap().1).collect();
        assert_eq!(lines, ["kernel: bad argument url=/install/*****", "a  b", "kernel: warned after a  b"]);
    }

    #[test]
    fn the_oldest_lines_make_room() {
        let journal = Journal::default();
        (0..100).for_each(|number| journal.note(format!("{number} {}", "ä".repeat(5000))));
        let text = journal.text("token");
        assert!((MAX_LOG - 2 * MAX_LINE - 20..=MAX_LOG).contains(&text.len()), "{}", text.len());
        assert!(text.lines().last().unwrap().contains("] 99 ä") && !text.contains("] 0 ä"));
    }
}
