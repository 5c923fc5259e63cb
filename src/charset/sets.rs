//! The character sets that MySQL and MariaDB have.

use super::layout::Layout;
use super::{Charset, Collation};

pub(super) struct Spec {
    pub(super) charset: Charset,
    pub(super) name: &'static str,
    pub(super) default_collation: Collation,
    pub(super) layout: Layout,
}

macro_rules! charsets {
    ($($constant:ident $id:ident $name:literal $collation:literal $layout:ident $doc:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) enum Id {
            $($id,)*
        }

        impl Charset {
            $(
                #[doc = concat!("`", $name, "`: ", $doc, ".")]
                pub const $constant: Self = Self(Id::$id);
            )*
        }

        /// Indexed by `Id`.
        pub(super) static SPECS: &[Spec] = &[$(Spec {
            charset: Charset::$constant,
            name: $name,
            default_collation: Collation($collation),
            layout: Layout::$layout,
        },)*];
    };
}

charsets! {
    ARMSCII8 Armscii8 "armscii8"  32 Byte     "Armenian, ARMSCII-8";
    ASCII    Ascii    "ascii"     11 Byte     "US-ASCII";
    BIG5     Big5     "big5"       1 Big5     "Traditional Chinese, Big5";
    BINARY   Binary   "binary"    63 Byte     "bytes that are not text";
    CP1250   Cp1250   "cp1250"    26 Byte     "Central European, Windows-1250";
    CP1251   Cp1251   "cp1251"    51 Byte     "Cyrillic, Windows-1251";
    CP1256   Cp1256   "cp1256"    57 Byte     "Arabic, Windows-1256";
    CP1257   Cp1257   "cp1257"    59 Byte     "Baltic, Windows-1257";
    CP850    Cp850    "cp850"      4 Byte     "Western European, DOS code page 850";
    CP852    Cp852    "cp852"     40 Byte     "Central European, DOS code page 852";
    CP866    Cp866    "cp866"     36 Byte     "Russian, DOS code page 866";
    CP932    Cp932    "cp932"     95 ShiftJis "Japanese, Shift JIS with Microsoft's extensions";
    DEC8     Dec8     "dec8"       3 Byte     "Western European, DEC Multinational";
    EUCJPMS  Eucjpms  "eucjpms"   97 EucJp    "Japanese, EUC-JP with Microsoft's extensions";
    EUCKR    Euckr    "euckr"     19 EucKr    "Korean, EUC-KR with the extra syllables of code page 949";
    GB18030  Gb18030  "gb18030"  248 Gb18030  "Chinese, GB 18030-2005";
    GB2312   Gb2312   "gb2312"    24 Gb2312   "Simplified Chinese, GB 2312";
    GBK      Gbk      "gbk"       28 Gbk      "Simplified Chinese, GBK";
    GEOSTD8  Geostd8  "geostd8"   92 Byte     "Georgian, GEOSTD8";
    GREEK    Greek    "greek"     25 Byte     "ISO 8859-7";
    HEBREW   Hebrew   "hebrew"    16 Byte     "ISO 8859-8";
    HP8      Hp8      "hp8"        6 Byte     "Western European, HP Roman-8";
    KEYBCS2  Keybcs2  "keybcs2"   37 Byte     "Czech and Slovak, Kamenický";
    KOI8R    Koi8r    "koi8r"      7 Byte     "Russian, KOI8-R";
    KOI8U    Koi8u    "koi8u"     22 Byte     "Ukrainian, KOI8-U";
    LATIN1   Latin1   "latin1"     8 Byte     "Windows-1252, not ISO 8859-1";
    LATIN2   Latin2   "latin2"     9 Byte     "Central European, ISO 8859-2";
    LATIN5   Latin5   "latin5"    30 Byte     "Turkish, ISO 8859-9";
    LATIN7   Latin7   "latin7"    41 Byte     "Baltic, ISO 8859-13";
    MACCE    Macce    "macce"     38 Byte     "Mac OS Central European";
    MACROMAN Macroman "macroman"  39 Byte     "Mac OS Roman";
    SJIS     Sjis     "sjis"      13 ShiftJis "Japanese, Shift JIS";
    SWE7     Swe7     "swe7"      10 Byte     "Swedish, the 7-bit variant of ASCII";
    TIS620   Tis620   "tis620"    18 Byte     "Thai, TIS-620";
    UCS2     Ucs2     "ucs2"      35 Ucs2     "big-endian UCS-2";
    UJIS     Ujis     "ujis"      12 EucJp    "Japanese, EUC-JP";
    UTF16    Utf16    "utf16"     54 Utf16Be  "big-endian UTF-16";
    UTF16LE  Utf16le  "utf16le"   56 Utf16Le  "little-endian UTF-16";
    UTF32    Utf32    "utf32"     60 Utf32    "big-endian UTF-32";
    UTF8MB3  Utf8mb3  "utf8mb3"   33 Utf8Mb3  "UTF-8 up to U+FFFF, also called `utf8`";
    UTF8MB4  Utf8mb4  "utf8mb4"   45 Utf8Mb4  "UTF-8";
}
