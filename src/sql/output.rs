//! The script's text, of which a transaction leaves only once it is whole.

use std::fs::File;
use std::io::{self, Seek, Write};

use crate::Result;

const WRITE_SIZE: usize = 64 << 10;
/// A larger transaction waits in a temporary file.
const MEMORY_SIZE: usize = 8 << 20;

#[derive(Debug)]
pub(super) struct Output<W> {
    out: W,
    pub(super) text: Vec<u8>,
    /// Where the open transaction starts in `text`.
    released: usize,
    /// The part of the open transaction that comes before that.
    overflow: Option<File>,
}

/// The text of a transaction that was set aside.
#[derive(Debug)]
pub(super) struct Withheld {
    overflow: Option<File>,
    text: Vec<u8>,
}

impl<W: Write> Output<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, text: Vec::new(), released: 0, overflow: None }
    }

    /// Bounds the memory that the open transaction takes.
    #[inline]
    pub(super) fn relieve(&mut self) -> Result<()> {
        if self.text.len() >= MEMORY_SIZE {
            self.drain()?;
            let overflow = self.overflow.take().map_or_else(tempfile::tempfile, Ok)?;
            self.overflow.insert(overflow).write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    /// Lets all the text so far go out.
    #[inline]
    pub(super) fn release(&mut self) -> Result<()> {
        if let Some(mut overflow) = self.overflow.take() {
            self.drain()?;
            overflow.rewind()?;
            io::copy(&mut overflow, &mut self.out)?;
        }
        self.released = self.text.len();
        if self.released >= WRITE_SIZE { self.drain() } else { Ok(()) }
    }

    /// The open transaction's text, if it is short.
    pub(super) fn open_text(&self) -> &[u8] {
        &self.text[self.released..]
    }

    /// Gives the open transaction another text.
    pub(super) fn replace(&mut self, text: File) {
        self.text.truncate(self.released);
        self.overflow = Some(text);
    }

    pub(super) fn withhold(&mut self) -> Withheld {
        Withheld { overflow: self.overflow.take(), text: self.text.split_off(self.released) }
    }

    /// Releases the text so far, and makes `withheld` the open transaction.
    pub(super) fn resume(&mut self, withheld: Withheld) -> Result<()> {
        self.release()?;
        self.overflow = withheld.overflow;
        self.text.extend(withheld.text);
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.drain()?;
        Ok(self.out.flush()?)
    }

    fn drain(&mut self) -> Result<()> {
        let written = self.out.write_all(&self.text[..self.released]);
        self.text.drain(..std::mem::take(&mut self.released));
        Ok(written?)
    }
}
