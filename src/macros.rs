//! Shapes that many wire types share.

/// An integer newtype with named constants, so that a code nobody knows yet still round-trips.
macro_rules! wire_code {
    ($(#[$doc:meta])* $name:ident($int:ty) { $($(#[$item_doc:meta])* $item:ident = $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub $int);

        impl $name {
            $($(#[$item_doc])* #[doc = concat!("(", stringify!($value), ")")] pub const $item: Self = Self($value);)*
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match *self {
                    $(Self::$item => f.write_str(stringify!($item)),)*
                    Self(code) => write!(f, "{}({code})", stringify!($name)),
                }
            }
        }
    };
}

/// A [`wire_code`] whose constants are bits.
macro_rules! wire_flags {
    ($(#[$doc:meta])* $name:ident($int:ty) { $($items:tt)* }) => {
        $crate::macros::wire_code! { $(#[$doc])* $name($int) { $($items)* } }

        impl $name {
            /// Whether all of these flags are set.
            #[inline]
            pub fn contains(self, flags: Self) -> bool {
                self.0 & flags.0 == flags.0
            }

            /// Sets or clears these flags.
            #[inline]
            pub fn set(&mut self, flags: Self, on: bool) {
                self.0 = if on { self.0 | flags.0 } else { self.0 & !flags.0 };
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

/// Writes `into_owned` for a struct, given the fields that borrow and those that do not.
macro_rules! into_owned {
    ($name:ident { $($borrowing:ident),* } $(optional { $($optional:ident),* })? plain { $($plain:ident),* }) => {
        impl $name<'_> {
            /// Copies whatever is borrowed.
            pub fn into_owned(self) -> $name<'static> {
                $name {
                    $($borrowing: self.$borrowing.into_owned(),)*
                    $($($optional: self.$optional.map(|field| field.into_owned()),)*)?
                    $($plain: self.$plain,)*
                }
            }
        }
    };
}

pub(crate) use {into_owned, wire_code, wire_flags};
