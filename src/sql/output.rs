//! Where a script's whole transactions go.

use std::io::Write;

use crate::Result;
use crate::spool::Spool;
use crate::wire::Put;

const WRITE_SIZE: usize = 64 << 10;
/// Up to this size a write ends with a transaction. Standard output searches each write backwards
/// for a line's end, which takes long if it is cut inside a line of base64.
const LARGEST_WRITE: usize = 1 << 20;

/// Unlike a `BufWriter`, it writes nothing when it is dropped.
#[derive(Debug)]
pub(super) struct Output<W> {
    out: W,
    buffer: Vec<u8>,
}

impl<W: Write> Output<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, buffer: Vec::new() }
    }

    /// Moves all of `text` out.
    #[inline]
    pub(super) fn release(&mut self, text: &mut Spool) -> Result<()> {
        let released = text.for_each_piece(|piece| {
            self.buffer.put(piece);
            if self.buffer.len() >= LARGEST_WRITE { self.drain() } else { Ok(()) }
        });
        text.clear();
        released?;
        if self.buffer.len() >= WRITE_SIZE { self.drain() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.drain()?;
        Ok(self.out.flush()?)
    }

    fn drain(&mut self) -> Result<()> {
        let written = self.out.write_all(&self.buffer);
        self.buffer.clear();
        Ok(written?)
    }
}
