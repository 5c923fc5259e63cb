//! The settings that a text is read under.

use std::borrow::Cow;

use crate::Server;
use crate::charset::Charset;

/// `sql_mode` as a Query event holds it. These bits mean the same on both vendors, and a combined
/// mode such as `ANSI` also sets those of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SqlMode(pub(crate) u64);

impl SqlMode {
    pub(crate) const REAL_AS_FLOAT: Self = Self(1);
    pub(crate) const ANSI_QUOTES: Self = Self(1 << 2);
    pub(crate) const ORACLE: Self = Self(1 << 9);
    pub(crate) const MSSQL: Self = Self(1 << 10);
    pub(crate) const MAXDB: Self = Self(1 << 12);
    pub(crate) const NO_BACKSLASH_ESCAPES: Self = Self(1 << 20);

    /// The modes above that a list such as `ANSI,STRICT_ALL_TABLES` turns on.
    pub(crate) fn from_names(names: &str) -> Self {
        let bits = |name: &str| match name.trim().to_ascii_uppercase().as_str() {
            "REAL_AS_FLOAT" => Self::REAL_AS_FLOAT.0,
            "ANSI_QUOTES" | "POSTGRESQL" | "DB2" => Self::ANSI_QUOTES.0,
            "ANSI" => Self::ANSI_QUOTES.0 | Self::REAL_AS_FLOAT.0,
            "ORACLE" => Self::ANSI_QUOTES.0 | Self::ORACLE.0,
            "MSSQL" => Self::ANSI_QUOTES.0 | Self::MSSQL.0,
            "MAXDB" => Self::ANSI_QUOTES.0 | Self::MAXDB.0,
            "NO_BACKSLASH_ESCAPES" => Self::NO_BACKSLASH_ESCAPES.0,
            _ => 0,
        };
        Self(names.split(',').map(bits).fold(0, |all, bits| all | bits))
    }

    pub(crate) fn has(self, mode: Self) -> bool {
        self.0 & mode.0 != 0
    }
}

/// What decides where a token ends, and which characters it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Syntax {
    /// `character_set_client`.
    pub(crate) charset: Charset,
    pub(crate) sql_mode: SqlMode,
    /// Without one, the comments that only MariaDB runs count as code.
    pub(crate) server: Option<Server>,
}

impl Default for Syntax {
    fn default() -> Self {
        Self { charset: Charset::UTF8MB4, sql_mode: SqlMode::default(), server: None }
    }
}

impl Syntax {
    /// Whether a backslash in a string escapes the next byte.
    pub(crate) fn has_escapes(self) -> bool {
        !self.sql_mode.has(SqlMode::NO_BACKSLASH_ESCAPES)
    }

    /// Whether the second byte of a character can look like a backslash or a backtick.
    pub(crate) fn hides_ascii(self) -> bool {
        [Charset::BIG5, Charset::CP932, Charset::GB18030, Charset::GBK, Charset::SJIS]
            .contains(&self.charset)
    }

    /// Whether this byte only parts two tokens. In these sets a no-break space does, as servers
    /// show; in the others it is a letter or an error.
    #[inline]
    pub(super) fn is_blank(self, byte: u8) -> bool {
        use Charset as C;
        #[rustfmt::skip]
        const AS_IN_LATIN1: [Charset; 10] = [
            C::LATIN1, C::LATIN2, C::LATIN5, C::LATIN7, C::CP1250, C::DEC8, C::GREEK, C::HEBREW,
            C::ARMSCII8, C::GEOSTD8,
        ];
        match byte {
            0xa0 => AS_IN_LATIN1.contains(&self.charset),
            0xff => [C::CP852, C::CP866, C::KEYBCS2].contains(&self.charset),
            _ => byte <= b' ',
        }
    }

    pub(crate) fn is_binary(self) -> bool {
        self.charset == Charset::BINARY
    }

    pub(crate) fn is_mariadb(self) -> bool {
        self.server.is_some_and(Server::is_mariadb)
    }

    pub(crate) fn is_mysql(self) -> bool {
        self.server.is_some_and(|server| !server.is_mariadb())
    }

    /// The characters that these bytes stand for, or `None` if they cannot be converted.
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        // ASCII needs no converter, in any set that a client may use.
        let charset = if bytes.is_ascii() { Charset::UTF8MB4 } else { self.charset };
        charset.decode(bytes).ok()
    }

    /// The bytes of a name between backticks, or `None` if the character set lacks some of it.
    pub(crate) fn quote_name(self, name: &str) -> Option<Vec<u8>> {
        let quoted = format!("`{}`", name.replace('`', "``"));
        let charset = if name.is_ascii() { Charset::UTF8MB4 } else { self.charset };
        charset.encode(&quoted).ok().map(Cow::into_owned)
    }

    /// How far to go from the start of a character without landing on false ASCII.
    #[inline]
    pub(super) fn step(self, text: &[u8]) -> usize {
        if text[0] >= 0x80 && self.hides_ascii() {
            self.charset.valid_prefix(text, 1).max(1)
        } else {
            1
        }
    }
}
