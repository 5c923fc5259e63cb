//! `replica_type_conversions`.

use std::fmt;
use std::str::FromStr;

use crate::macros::wire_flags;
use crate::{Error, Result};

wire_flags! {
    /// The server's `replica_type_conversions`, which it parses and prints. The default is empty.
    TypeConversions(u8) {
        /** Allows conversions to a narrower type, and only those. */ ALL_LOSSY = 1,
        /** Allows conversions to a wider type. */ ALL_NON_LOSSY = 2,
        /** MySQL: integers that are converted are read as unsigned. */ ALL_UNSIGNED = 4,
        /** MySQL: they are read as signed, as they are by default. */ ALL_SIGNED = 8,
    }
}

const ALL: [TypeConversions; 4] = [
    TypeConversions::ALL_LOSSY,
    TypeConversions::ALL_NON_LOSSY,
    TypeConversions::ALL_UNSIGNED,
    TypeConversions::ALL_SIGNED,
];

impl FromStr for TypeConversions {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        let mut names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.try_fold(Self::default(), |set, name| {
            let flag = ALL.into_iter().find(|flag| flag.to_string().eq_ignore_ascii_case(name));
            let unknown = || Error::invalid(format!("{name:?} is not one of {}", Self(u8::MAX)));
            Ok(set | flag.ok_or_else(unknown)?)
        })
    }
}

impl fmt::Display for TypeConversions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ALL.iter().filter(|&&flag| self.contains(flag)).map(|flag| format!("{flag:?}"));
        f.write_str(&names.collect::<Vec<_>>().join(","))
    }
}
