//! The agent's end of the connection.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use crate::cancel;
use crate::frame::{self, CHUNK, Frame, Kind};

/// Frames read ahead of the module. Beyond this the controller has to wait.
const BACKLOG: usize = 8;

pub(crate) struct Link<'a> {
    frames: Receiver<io::Result<Frame>>,
    output: BufWriter<Box<dyn Write + 'a>>,
}

impl<'a> Link<'a> {
    /// Input is read on a thread of its own, so that `Cancel` is seen while a module is busy.
    pub fn new(input: impl Read + Send + 'static, output: impl Write + 'a) -> io::Result<Self> {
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
        Ok(Self { frames, output: BufWriter::with_capacity(CHUNK, Box::new(output)) })
    }

    pub fn send(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        frame::write(&mut self.output, kind, payload)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Sends what is buffered, then waits for a frame.
    pub fn receive(&mut self) -> io::Result<Frame> {
        self.flush()?;
        self.frames.recv().unwrap_or_else(|_| Err(io::ErrorKind::UnexpectedEof.into()))
    }
}
