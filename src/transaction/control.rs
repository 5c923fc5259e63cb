//! The statements that steer a transaction.

use crate::event::XaId;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Control {
    Begin,
    Rollback,
    /// These two hold the name, unquoted and in lower case.
    Savepoint(String),
    RollbackTo(String),
    XaStart,
    /// The id is `None` if it is not spelt as servers spell it.
    XaCommit(Option<XaId<'static>>),
    XaRollback(Option<XaId<'static>>),
}

impl Control {
    #[inline]
    pub(super) fn of(statement: &[u8]) -> Option<Self> {
        match statement {
            b"BEGIN" => Some(Self::Begin),
            b"ROLLBACK" => Some(Self::Rollback),
            [b'S' | b's' | b'R' | b'r' | b'X', ..] => Self::with_name(statement),
            _ => None,
        }
    }

    /// Servers before 5.5 log savepoint statements as the user typed them.
    fn with_name(statement: &[u8]) -> Option<Self> {
        if let Some(name) = after_word(statement, "SAVEPOINT") {
            return Some(Self::Savepoint(savepoint_name(name)));
        }
        if let Some(rest) = after_word(statement, "ROLLBACK") {
            let name = after_word(after_word(rest, "WORK").unwrap_or(rest), "TO")?;
            let name = after_word(name, "SAVEPOINT").unwrap_or(name);
            return Some(Self::RollbackTo(savepoint_name(name)));
        }
        let rest = after_word(statement, "XA")?;
        (after_word(rest, "START").map(|_| Self::XaStart))
            .or_else(|| Some(Self::XaCommit(xa_id(after_word(rest, "COMMIT")?))))
            .or_else(|| Some(Self::XaRollback(xa_id(after_word(rest, "ROLLBACK")?))))
    }
}

fn after_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(word.len())?;
    let ends_there = rest.first().is_some_and(|next| next.is_ascii_whitespace() || *next == b'`');
    (ends_there && start.eq_ignore_ascii_case(word.as_bytes())).then(|| rest.trim_ascii())
}

/// The quotes depend on the session's `sql_mode` and `sql_quote_show_create`.
fn savepoint_name(text: &[u8]) -> String {
    let name = String::from_utf8_lossy(text).to_lowercase();
    let unquoted = ["`", "\""].into_iter().find_map(|quote| {
        Some(name.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
    });
    unquoted.unwrap_or(name)
}

/// Reads `X'61',X'',1`.
pub(crate) fn xa_id(text: &[u8]) -> Option<XaId<'static>> {
    let (gtrid, rest) = str::from_utf8(text).ok()?.strip_prefix("X'")?.split_once("',X'")?;
    let (bqual, format_id) = rest.split_once("',")?;
    Some(XaId {
        // The text has all of a 64-bit number, and the event that prepares it has 32 bits.
        format_id: format_id.parse::<i128>().ok()? as i32,
        gtrid: hex::decode(gtrid).ok()?.into(),
        bqual: hex::decode(bqual).ok()?.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_savepoint_has_one_name_however_it_is_written() {
        for text in ["SAVEPOINT `A``b`", "SAVEPOINT \"a`B\"", "savepoint\t`a``b` "] {
            assert_eq!(Control::of(text.as_bytes()), Some(Control::Savepoint("a`b".into())));
        }
        for text in [
            "ROLLBACK TO `Savepoint`",
            "rollback work to savepoint savepoint",
            "ROLLBACK TO savepoint",
        ] {
            assert_eq!(Control::of(text.as_bytes()), Some(Control::RollbackTo("savepoint".into())));
        }
        for text in ["SAVEPOINTS x", "RENAME TABLE a TO b", "XA END X'61',X'',1", "ROLLBACK TO"] {
            assert_eq!(Control::of(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn reads_the_xa_id_that_it_prints() {
        let id = XaId { format_id: i32::MAX, gtrid: vec![0, 255].into(), bqual: vec![128].into() };
        let text = format!("XA ROLLBACK {id}");
        assert_eq!(Control::of(text.as_bytes()), Some(Control::XaRollback(Some(id))));
        assert_eq!(Control::of(b"XA COMMIT 'a'"), Some(Control::XaCommit(None)));
    }
}
