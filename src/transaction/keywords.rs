//! Just enough of SQL's lexical rules to tell what kind of statement a text is.

use std::iter;

/// The unquoted words of a statement, in order. Comments are skipped, but for those that servers
/// run (`/*!50100 ... */`).
pub(crate) fn keywords(mut sql: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    iter::from_fn(move || {
        loop {
            sql = match sql {
                [] => return None,
                [b'/', b'*', b'!', rest @ ..] | [b'/', b'*', b'M', b'!', rest @ ..] => {
                    &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
                }
                [b'/', b'*', rest @ ..] => after(rest, b"*/"),
                [b'#', rest @ ..] | [b'-', b'-', ..=b' ', rest @ ..]
                    if sql.get(2) != Some(&b'\n') || sql[0] == b'#' =>
                {
                    after(rest, b"\n")
                }
                [b'`', rest @ ..] => after(rest, b"`"),
                [quote @ (b'\'' | b'"'), rest @ ..] => after_string(rest, *quote),
                [first, ..] if is_word(first) => {
                    return sql.split_off(..sql.iter().take_while(|byte| is_word(byte)).count());
                }
                [_, rest @ ..] => rest,
            };
        }
    })
}

fn after<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    text.windows(end.len())
        .position(|window| window == end)
        .map_or(&[], |at| &text[at + end.len()..])
}

fn after_string(mut text: &[u8], quote: u8) -> &[u8] {
    loop {
        text = match text {
            [] => return text,
            [first, rest @ ..] if *first == quote => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_quotes_and_comments_but_not_versioned_ones() {
        let sql =
            b"/* DROP */ # a\n-- b\n--\n/*!50100 INSERT */ INTO `x y` VALUES ('it\\'s', \"z\") --1";
        let words: Vec<_> = keywords(sql).map(String::from_utf8_lossy).collect();
        assert_eq!(words, ["INSERT", "INTO", "VALUES", "1"]);
    }
}
