//! Shows that long work is going on: one live line on a terminal, and elsewhere a plain line now and then.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use moorline_engine::{Batch, Event, Proceed, Supervisor};
use parking_lot::Mutex;

/// Work that ends sooner shows nothing.
const LIVE_AFTER: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(200);
const PLAIN_AFTER_SILENCE: Duration = Duration::from_secs(30);

/// With either stream in a pipe, its reader may be writing to the same terminal.
static IS_LIVE: LazyLock<bool> =
    LazyLock::new(|| io::stdout().is_terminal() && io::stderr().is_terminal() && !super::is_dumb_terminal());
static LINE: Mutex<Option<ProgressBar>> = Mutex::new(None);
static LAST_OUTPUT: Mutex<Option<Instant>> = Mutex::new(None);

/// The line goes when this is dropped.
pub struct Progress(Arc<Mutex<Option<mpsc::Sender<()>>>>);

impl Progress {
    pub fn start(describe: impl Fn() -> String + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let (running, started) = (Arc::new(Mutex::new(Some(stop))), Instant::now());
        let progress = Self(running.clone());
        *LAST_OUTPUT.lock() = Some(started);
        std::thread::spawn(move || {
            let mut pause = LIVE_AFTER;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let is_silent = LAST_OUTPUT.lock().is_some_and(|last| last.elapsed() >= PLAIN_AFTER_SILENCE);
                let text = (*IS_LIVE || is_silent).then(&describe);
                if let (Some(text), Some(_)) = (text, &*running.lock()) {
                    show(&text.replace(char::is_control, " "), started.elapsed());
                }
                pause = if *IS_LIVE { REDRAW_EVERY } else { LIVE_AFTER };
            }
        });
        progress
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.lock().take();
        LINE.lock().take().inspect(|line| line.finish_and_clear());
    }
}

fn show(text: &str, elapsed: Duration) {
    let text = format!("[{:#}] {text}", HumanDuration(elapsed));
    if !*IS_LIVE {
        return above(|| _ = writeln!(io::stderr(), "{text}"));
    }
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is a constant");
    let mut line = LINE.lock();
    let line = line.get_or_insert_with(|| ProgressBar::new_spinner().with_style(style));
    line.set_message(text);
    line.tick();
}

/// Takes the live line away while `write` uses the terminal.
pub fn above<T>(write: impl FnOnce() -> T) -> T {
    *LAST_OUTPUT.lock() = Some(Instant::now());
    if !*IS_LIVE {
        return write();
    }
    match &*LINE.lock() {
        Some(line) => line.suspend(write),
        None => write(),
    }
}

/// Standard error, for a log that shares the terminal with the live line.
pub struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        above(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A printer of a run's events, with a note of where the run stands.
pub struct Watched {
    printer: Arc<dyn Supervisor>,
    place: Mutex<Place>,
}

#[derive(Default)]
struct Place {
    batch: String,
    task: String,
    hosts: usize,
    done: usize,
}

impl Watched {
    pub fn start(printer: Arc<dyn Supervisor>) -> (Arc<Self>, Progress) {
        let watched = Arc::new(Self { printer, place: Mutex::default() });
        let read = watched.clone();
        let describe = move || {
            let Place { batch, task, hosts, done } = &*read.place.lock();
            format!("{batch}{task}: {done} of {hosts} hosts done")
        };
        (watched, Progress::start(describe))
    }
}

#[async_trait]
impl Supervisor for Watched {
    fn event(&self, event: Event) {
        match &event {
            Event::TaskStarted(task) => {
                let mut place = self.place.lock();
                place.task.clone_from(&task.title);
                place.done = 0;
            }
            Event::TaskFinished(_) => self.place.lock().done += 1,
            _ => {}
        }
        self.printer.event(event)
    }

    async fn before_batch(&self, batch: &Batch) -> Proceed {
        let name =
            if batch.of > 1 { format!("batch {} of {}, ", batch.number, batch.of) } else { String::new() };
        *self.place.lock() = Place { batch: name, hosts: batch.hosts.len(), ..Place::default() };
        self.printer.before_batch(batch).await
    }

    fn prompt(&self, question: &str, echo: bool) -> Option<String> {
        above(|| self.printer.prompt(question, echo))
    }
}
