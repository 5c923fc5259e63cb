//! What events say about GTIDs, for either vendor.

use super::{Body, Event};
use crate::gtid::{AnyGtid, AnyGtidSet, MariaGtidState};

impl Event<'_> {
    /// The GTID that it gives to the transaction that it starts, if any.
    #[inline]
    pub fn gtid(&self) -> Option<AnyGtid> {
        match &self.body {
            Body::Gtid(start) => start.gtid.map(AnyGtid::MySql),
            Body::MariaGtid(start) => Some(AnyGtid::MariaDb(start.gtid(&self.header))),
            _ => None,
        }
    }

    /// Adds what a file's first events say came before it, and returns whether this is such an
    /// event. No domain moves back, since a resumed stream starts with an older list.
    pub(crate) fn add_previous_gtids(&self, to: &mut AnyGtidSet) -> bool {
        match &self.body {
            Body::PreviousGtids(previous) => to.mysql.add_all(&previous.gtids),
            Body::GtidList(list) => {
                for gtid in MariaGtidState::from_iter(list.gtids.iter().copied()).iter() {
                    if !to.mariadb.contains(&gtid) {
                        to.mariadb.insert(gtid);
                    }
                }
            }
            _ => return false,
        }
        true
    }
}
