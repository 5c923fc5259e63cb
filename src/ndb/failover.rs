//! Finding where to resume in another SQL node's logs.

use std::io::Read;

use super::{Epoch, Epochs};
use crate::log_set::LogSet;
use crate::{Body, Error, ErrorKind, Result};

/// Where a replica goes on, as `SOURCE_LOG_FILE` and `SOURCE_LOG_POS`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resumption {
    /// The log's name.
    pub file: String,
    /// The offset in it.
    pub position: u64,
    /// False if the logs start after the backup that the epoch stands for. Only the operator then
    /// knows whether this node was already logging when the backup ended.
    pub is_certain: bool,
}

/// Reads one node's logs to their end, and finds the position of all that comes after `applied`.
///
/// That is the end of this epoch, or the start of the first greater one if the logs lack it.
///
/// # Errors
/// [`ErrorKind::Gap`] if the node may have missed later changes: it logged an incident after the
/// last epoch up to `applied`, or its logs start too late. [`ErrorKind::InvalidInput`] if they have
/// not reached `applied` yet.
pub fn resume_after(logs: &mut LogSet<impl Read>, applied: Epoch) -> Result<Resumption> {
    let mut epochs = Epochs::new();
    let (mut found, mut last, mut incident) = (None, None, None);
    while logs.advance()? {
        let event = logs.event()?;
        epochs.set_file(logs.file());
        if let Body::Incident(lost) = &event.body {
            incident.get_or_insert_with(|| {
                let after = last.map(|epoch| format!(" after epoch {epoch}")).unwrap_or_default();
                let (offset, message) =
                    (event.offset().unwrap_or(0), lost.message.to_string_lossy());
                format!(
                    "{} has a LOST_EVENTS incident at {offset}{after} ({message:?})",
                    logs.file()
                )
            });
        }
        let Some(next) = epochs.step(&event)? else { continue };
        if let Some(last) = last.filter(|&last| next.epoch < last) {
            let cause =
                format!("epoch {} comes after {last}, so the cluster was reset", next.epoch);
            return Err(event.locate(Error::new(ErrorKind::Gap, cause)));
        }
        let at = |file: &str, position, is_certain| Resumption {
            file: file.into(),
            position,
            is_certain,
        };
        if next.epoch <= applied {
            incident = None;
        }
        if next.epoch == applied {
            found = Some(at(&next.next_file, next.next_position, true));
        } else if next.epoch > applied && found.is_none() {
            if last.is_none() && !applied.is_from_backup() && incident.is_none() {
                let cause = format!("the logs start at epoch {}, after {applied}", next.epoch);
                return Err(Error::new(ErrorKind::Gap, cause));
            }
            found = Some(at(&next.file, next.position, last.is_some()));
        }
        last = Some(next.epoch);
    }
    match (found, incident, last) {
        (Some(_), Some(incident), _) => Err(Error::new(
            ErrorKind::Gap,
            format!("{incident}, so changes after epoch {applied} may be missing"),
        )),
        (Some(found), None, _) => Ok(found),
        (None, _, Some(last)) => {
            Err(Error::invalid(format!("the logs end at epoch {last}, before {applied}")))
        }
        (None, _, None) => Err(Error::invalid("the logs hold no NDB epoch")),
    }
}
