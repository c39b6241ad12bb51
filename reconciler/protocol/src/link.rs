//! The agent's end of the connection.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::frame::{self, CHUNK, Frame, Kind};
use crate::{Alarm, Round, cancel};

/// Frames read ahead of the module. Beyond this the controller has to wait.
const BACKLOG: usize = 8;

type Output = BufWriter<Box<dyn Write + Send>>;

pub(crate) struct Link {
    /// `None` once the controller has gone.
    frames: Option<Receiver<io::Result<Frame>>>,
    output: Arc<Mutex<Output>>,
    /// How long the controller may keep us waiting before it counts as gone.
    pub patience: Duration,
}

impl Link {
    /// Input is read on a thread of its own, so that `Cancel` is seen while a module is busy.
    pub fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> io::Result<Self> {
        let (sender, frames) = sync_channel(BACKLOG);
        thread::Builder::new().spawn(move || {
            let mut input = BufReader::with_capacity(CHUNK / 2, input);
            loop {
                let frame = frame::read(&mut input);
                if matches!(frame, Ok(Frame { kind: Kind::Cancel, .. })) {
                    cancel::stop_programs_and_exit();
                }
                let last = frame.is_err();
                if sender.send(frame).is_err() || last {
                    break;
                }
            }
        })?;
        let output: Box<dyn Write + Send> = Box::new(output);
        let output = Arc::new(Mutex::new(BufWriter::with_capacity(CHUNK, output)));
        Ok(Self { frames: Some(frames), output, patience: Duration::MAX })
    }

    pub fn send(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        frame::write(&mut *self.output()?, kind, payload)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output()?.flush()
    }

    fn output(&self) -> io::Result<MutexGuard<'_, Output>> {
        self.frames.as_ref().ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.output.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Sends what is buffered, then waits for a frame.
    pub fn receive(&mut self) -> io::Result<Frame> {
        self.flush()?;
        let frame = self.frames.as_ref().and_then(|frames| frames.recv_timeout(self.patience).ok());
        frame.unwrap_or_else(|| {
            self.frames = None;
            Err(io::ErrorKind::UnexpectedEof.into())
        })
    }

    pub fn alarm(&self, round: Round) -> Alarm {
        let output = self.output.clone();
        Box::new(move || {
            let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
            let json = serde_json::to_vec(&round).unwrap_or_default();
            // If the connection is gone, the controller knows as much.
            let _ = frame::write(&mut *output, Kind::Notice, &json).and_then(|()| output.flush());
        })
    }
}
