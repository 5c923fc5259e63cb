//! The values of cells.

mod decimal;
mod temporal;

pub use decimal::Decimal;
pub use temporal::{Date, DateTime, Time, Timestamp};

/// Implements `Display` and `Debug` through the type's `print` method.
macro_rules! display_by_printing {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut text = Vec::new();
                self.print(&mut text);
                f.pad(&String::from_utf8_lossy(&text))
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($type))
            }
        }
    )*};
}
use display_by_printing;
