//! The text of a column's type, as DDL and `information_schema.COLUMNS` spell it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_while1;
use nom::character::complete::{anychar, char, multispace0, none_of, u32 as number};
use nom::combinator::{all_consuming, opt, value};
use nom::multi::{fold_many0, many0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};

use crate::charset::{Charset, Collation};
use crate::{Error, Result};

type Parsed<'a, T> = nom::IResult<&'a str, T, ()>;

/// A type's name and arguments, and the attributes after them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Declaration {
    /// In lower case.
    pub(super) name: String,
    pub(super) numbers: Vec<u32>,
    pub(super) labels: Vec<String>,
    pub(super) unsigned: bool,
    pub(super) compressed: bool,
    pub(super) old_format: bool,
    pub(super) collation: Option<Collation>,
    pub(super) nullable: Option<bool>,
    pub(super) primary_key: bool,
    pub(super) indexed: bool,
    pub(super) invisible: Option<bool>,
    pub(super) generated: Option<bool>,
}

fn label(input: &str) -> Parsed<'_, String> {
    let escape = preceded(char('\\'), anychar).map(|escaped| match escaped {
        '0' => '\0',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'Z' => '\x1a',
        other => other,
    });
    let character = alt((value('\'', (char('\''), char('\''))), escape, none_of("'")));
    let push = |mut label: String, character| {
        label.push(character);
        label
    };
    delimited(char('\''), fold_many0(character, String::new, push), char('\'')).parse(input)
}

fn list<'a, T>(
    item: fn(&'a str) -> Parsed<'a, T>,
) -> impl Parser<&'a str, Output = Vec<T>, Error = ()> {
    let items = separated_list1(char(','), delimited(multispace0, item, multispace0));
    opt(delimited(char('('), items, char(')'))).map(Option::unwrap_or_default)
}

/// Comment markers count as spaces, because servers put attributes inside comments.
fn word(input: &str) -> Parsed<'_, String> {
    let gap = || opt(take_while1(|c: char| c.is_whitespace() || "/*".contains(c)));
    let letters = take_while1(|c: char| c.is_ascii_alphanumeric() || "_-.!".contains(c));
    delimited(gap(), letters, gap()).map(str::to_ascii_lowercase).parse(input)
}

impl Declaration {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let parts = (word, list(number), list(label), many0(word));
        let (_, (name, numbers, labels, words)) = all_consuming(terminated(parts, multispace0))
            .parse(text)
            .map_err(|_| Error::invalid(format!("{text:?} is not a column type")))?;
        let mut declaration = Self { name, numbers, labels, ..Self::default() };
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut rest = &words[..];
        while !rest.is_empty() {
            rest = &rest[declaration.take_attribute(rest)?..];
        }
        Ok(declaration)
    }

    /// Applies the attribute at the start, and returns its number of words.
    fn take_attribute(&mut self, words: &[&str]) -> Result<usize> {
        match words {
            ["character", "set", name, ..] | ["charset", name, ..] => {
                self.set_charset(name)?;
                return Ok(if words[0] == "charset" { 2 } else { 3 });
            }
            ["collate", name, ..] => return self.set_collation(name).map(|()| 2),
            ["not", "null", ..] => {
                self.nullable = Some(false);
                return Ok(2);
            }
            ["primary", "key", ..] => {
                (self.primary_key, self.nullable) = (true, Some(false));
                return Ok(2);
            }
            ["5.5", "binary", "format", ..] => {
                self.old_format = true;
                return Ok(3);
            }
            ["null", ..] => self.nullable = Some(true),
            ["unsigned" | "zerofill", ..] => self.unsigned = true,
            ["compressed", ..] => self.compressed = true,
            ["mariadb-5.3", ..] => self.old_format = true,
            ["unique", ..] => self.indexed = true,
            ["invisible", ..] => self.invisible = Some(true),
            ["generated", ..] => self.generated = Some(true),
            ["signed" | "precision" | "auto_increment", ..] => {}
            [version, ..] if version.starts_with('!') || version.starts_with("m!") => {}
            _ => {
                return Err(Error::invalid(format!(
                    "{:?} is not a known column attribute",
                    words.join(" ")
                )));
            }
        }
        Ok(1)
    }

    pub(super) fn set_charset(&mut self, name: &str) -> Result<()> {
        let charset = Charset::from_name(name);
        let charset = charset
            .ok_or_else(|| Error::invalid(format!("{name:?} is not a known character set")))?;
        self.collation = Some(charset.default_collation());
        Ok(())
    }

    /// A collation newer than this crate still names its character set, which is what values need.
    pub(super) fn set_collation(&mut self, name: &str) -> Result<()> {
        let by_prefix =
            || Charset::from_name(name.split_once('_')?.0).map(Charset::default_collation);
        let collation = Collation::from_name(name).or_else(by_prefix);
        self.collation = Some(
            collation
                .ok_or_else(|| Error::invalid(format!("{name:?} is not a known collation")))?,
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_unescaped() {
        let parsed =
            Declaration::parse(r"ENUM('','it''s', 'a,b','back\\slash','x\ny') NOT NULL").unwrap();
        assert_eq!(parsed.labels, ["", "it's", "a,b", "back\\slash", "x\ny"]);
        assert_eq!(parsed.nullable, Some(false));
    }

    #[test]
    fn attributes_inside_comments_count() {
        assert!(Declaration::parse("varchar(9) /*M!100301 COMPRESSED*/").unwrap().compressed);
        assert!(Declaration::parse("time(3) /* mariadb-5.3 */").unwrap().old_format);
        assert!(Declaration::parse("datetime /* 5.5 binary format */").unwrap().old_format);
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for text in ["", "int(", "int unsined", "enum('a", "char(3) collate klingon_ci"] {
            assert!(Declaration::parse(text).is_err(), "{text:?}");
        }
    }
}
