//! Cutting a script into statements, as the `mysql` client does, without holding more than one.

use std::io::Read;

use memchr::{memchr, memchr_iter, memmem};

use super::lexer::block_comment_len;
use super::{Lexeme, Syntax};
use crate::{Error, Result};

const BLOCK: usize = 256 << 10;
/// The longest string or comment: a packet of 1 GiB, with every byte escaped.
const LONGEST_LEXEME: usize = 2 << 30;
const LONGEST_STATEMENT: usize = 64 << 20;
/// Enough to see any delimiter or start of a line whole.
const LOOKAHEAD: usize = 256;

/// The client's frames around `SHOW CREATE TABLE`, whose text has no delimiter of its own.
const FRAMES: [&[u8]; 2] = [b"*******", b"+------"];

pub(crate) enum ScriptPart<'a> {
    /// A `--` comment between statements.
    Comment(&'a [u8]),
    /// A statement without its delimiter, and the line that it starts on.
    Statement(&'a [u8], u64),
}

/// It passes over `INSERT` and `REPLACE`, which are most of a dump.
pub(crate) struct ScriptReader<R> {
    input: R,
    buffer: Vec<u8>,
    /// The bytes before this are done with.
    start: usize,
    /// The line that `start` is on.
    line: u64,
    has_ended: bool,
    delimiter: Vec<u8>,
}

impl<R: Read> ScriptReader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            start: 0,
            line: 1,
            has_ended: false,
            delimiter: b";".into(),
        }
    }

    /// The next part, read under the settings that the script has made so far.
    pub(crate) fn next(&mut self, syntax: Syntax) -> Result<Option<ScriptPart<'_>>> {
        loop {
            let Some((lexeme, length)) = self.lexeme_at(0, syntax)? else { return Ok(None) };
            let text = &self.buffer[self.start..];
            let is_word = |word: &[u8]| text[..length].eq_ignore_ascii_case(word);
            if lexeme == Lexeme::LineComment {
                return Ok(Some(ScriptPart::Comment(self.take(length, 0))));
            } else if lexeme == Lexeme::BlockComment || syntax.is_blank(text[0]) {
                self.take(length, 0);
            } else if lexeme == Lexeme::CodeComment && !syntax.runs(&text[..length]) {
                let length = block_comment_len(text).unwrap_or(length);
                self.take(length, 0);
            } else if is_word(b"DELIMITER") {
                self.take_delimiter(length)?;
            } else if is_word(b"INSERT") || is_word(b"REPLACE") {
                let (length, delimiter) = self.statement_len(syntax, false)?;
                self.take(length, delimiter);
            } else {
                let line = self.line;
                let (length, delimiter) = self.statement_len(syntax, true)?;
                return Ok(Some(ScriptPart::Statement(self.take(length, delimiter), line)));
            }
        }
    }

    /// Passes `length` bytes and then `skipped` more, and returns the first.
    fn take(&mut self, length: usize, skipped: usize) -> &[u8] {
        let taken = &self.buffer[self.start..][..length + skipped];
        self.line += memchr_iter(b'\n', taken).count() as u64;
        self.start += taken.len();
        &taken[..length]
    }

    fn take_delimiter(&mut self, word_len: usize) -> Result<()> {
        let text = &self.buffer[self.start..];
        let line = &text[..memchr(b'\n', text).unwrap_or(text.len())];
        let delimiter = line[word_len..].trim_ascii().split(u8::is_ascii_whitespace).next();
        let delimiter = delimiter.filter(|delimiter| (1..LOOKAHEAD / 2).contains(&delimiter.len()));
        self.delimiter =
            delimiter.ok_or_else(|| self.fault(0, "DELIMITER needs a delimiter"))?.into();
        self.take(line.len(), 0);
        Ok(())
    }

    /// The lengths of the statement at `start` and of its delimiter. Unless it `is_kept`, most of it
    /// is passed on the way, and the length is that of the rest.
    fn statement_len(&mut self, syntax: Syntax, is_kept: bool) -> Result<(usize, usize)> {
        let mut at = 0;
        while let Some((lexeme, length)) = self.lexeme_at(at, syntax)? {
            let text = &self.buffer[self.start + at..];
            match lexeme {
                Lexeme::Unclosed => return Err(self.fault(at, "a quote or a comment never ends")),
                Lexeme::Symbol if text.starts_with(&self.delimiter) => {
                    return Ok((at, self.delimiter.len()));
                }
                Lexeme::Symbol if text[0] == b'\n' && self.starts_statement(&text[1..]) => {
                    return Ok((at, 1));
                }
                // A delimiter such as `$$` can be a part of a word.
                Lexeme::Word if self.delimiter != b";" => {
                    if let Some(inside) = memmem::find(&text[..length], &self.delimiter) {
                        return Ok((at + inside, self.delimiter.len()));
                    }
                }
                _ => {}
            }
            at += length;
            if self.delimiter == b";" && !syntax.hides_ascii() {
                at += plain_len(&text[length..]);
            }
            if !is_kept && at > BLOCK {
                self.take(at, 0);
                at = 0;
            } else if at > LONGEST_STATEMENT {
                return Err(Error::limit(format!(
                    "line {}: a statement is over 64 MiB",
                    self.line
                )));
            }
        }
        Ok((at, 0))
    }

    /// Whether this line starts the next text of `SHOW CREATE TABLE`.
    fn starts_statement(&self, line: &[u8]) -> bool {
        let starts = |start: &&[u8]| line.starts_with(start);
        self.delimiter == b";" && (starts(&&b"CREATE TABLE "[..]) || FRAMES.iter().any(starts))
    }

    /// The lexeme that is `at` bytes past `start`, with some bytes after it unless the script ends.
    #[inline]
    fn lexeme_at(&mut self, at: usize, syntax: Syntax) -> Result<Option<(Lexeme, usize)>> {
        loop {
            let text = &self.buffer[self.start + at..];
            let found = syntax.first_lexeme(text);
            if self.has_ended || found.is_some_and(|(_, length)| length + LOOKAHEAD <= text.len()) {
                return Ok(found);
            }
            self.read_more(at)?;
        }
    }

    #[cold]
    fn read_more(&mut self, at: usize) -> Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let lexeme_len = self.buffer.len() - at;
        if lexeme_len > LONGEST_LEXEME {
            return Err(Error::limit(format!("line {}: a quoted text is over 2 GiB", self.line)));
        }
        // Doubling keeps the work on a long string linear.
        let wanted = BLOCK.max(lexeme_len);
        let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)?;
        self.has_ended = read < wanted;
        Ok(())
    }

    fn fault(&self, at: usize, cause: &str) -> Error {
        let lines_before = memchr_iter(b'\n', &self.buffer[self.start..][..at]).count() as u64;
        Error::invalid(format!("line {}: {cause}", self.line + lines_before))
    }
}

/// How many bytes come before any that could start a quote or a comment, or end a statement.
fn plain_len(text: &[u8]) -> usize {
    let matters =
        |byte: &u8| matches!(byte, b'\'' | b'"' | b'`' | b'[' | b'/' | b'#' | b'-' | b';' | b'\n');
    text.iter().position(matters).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statements(script: &str) -> Result<Vec<(String, u64)>> {
        let mut reader = ScriptReader::new(script.as_bytes());
        let mut found = Vec::new();
        while let Some(part) = reader.next(Syntax::default())? {
            if let ScriptPart::Statement(text, line) = part {
                found.push((String::from_utf8_lossy(text).into(), line));
            }
            assert!(reader.buffer.len() < 4 * BLOCK);
        }
        Ok(found)
    }

    #[test]
    fn cuts_at_the_delimiter_and_holds_no_data() {
        let rows = "('a;\\'\n'),".repeat(200_000);
        let script =
            format!("-- ;\nUSE `;`;INSERT t VALUES {rows}(1);\ndelimiter $$\r\nDO 1; END$$ DO 2");
        let expected = [("USE `;`", 2), ("DO 1; END", 200_004), ("DO 2", 200_004)];
        assert_eq!(statements(&script).unwrap(), expected.map(|(sql, line)| (sql.into(), line)));
    }

    #[test]
    fn an_open_quote_names_its_line() {
        let error = statements("DO 1;\nDO\n'a;\n").unwrap_err();
        assert_eq!(error.to_string(), "line 3: a quote or a comment never ends");
    }
}
