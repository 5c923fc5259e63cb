//! Events that wait until it is known whether what they lead up to is kept.

use crate::Result;
use crate::encode::{PRIVATE_FORMAT, put_content};
use crate::event::{
    Body, Event, EventFlags, MariaGtidEvent, MariaGtidFlags, QueryEvent, RowsFlags,
};

/// Past this many bytes, events are passed on undecided.
const MOST_HELD: usize = 64 << 20;

pub(in crate::replica) type Emit<'a> = &'a mut dyn FnMut(Event<'_>) -> Result<()>;

/// The fields are in the order of the log.
#[derive(Debug, Default)]
pub(super) struct Pending {
    /// The start of a transaction that needs another form if it is left empty.
    opening: Vec<Event<'static>>,
    /// A rows event that may turn out to be its statement's last.
    rows: Option<Event<'static>>,
    /// What serves only the next statement or rows: variables, a file to load, a note, maps.
    context: Vec<Event<'static>>,
    size: usize,
    scratch: Vec<u8>,
}

impl Pending {
    pub(super) fn has_opening(&self) -> bool {
        !self.opening.is_empty()
    }

    pub(super) fn hold_opening(&mut self, event: Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.count(&event)?;
        self.opening.push(event.into_owned());
        self.limit(emit)
    }

    pub(super) fn hold_context(&mut self, event: Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.count(&event)?;
        self.context.push(event.into_owned());
        self.limit(emit)
    }

    pub(super) fn hold_rows(&mut self, event: Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.release(emit)?;
        self.rows = Some(event.into_owned());
        Ok(())
    }

    fn count(&mut self, event: &Event<'_>) -> Result<()> {
        let data = match &event.body {
            Body::BeginLoadQuery(block) | Body::AppendBlock(block) => block.data.len(),
            // Its size in the log is that of the compressed event around it.
            _ if event.wrapper().is_some() => {
                self.scratch.clear();
                put_content(event, &PRIVATE_FORMAT, 0, &mut self.scratch)?;
                self.scratch.len()
            }
            _ => event.origin.size as usize,
        };
        self.size += size_of::<Event<'_>>() + data;
        Ok(())
    }

    fn limit(&mut self, emit: Emit<'_>) -> Result<()> {
        if self.size > MOST_HELD { self.release(emit) } else { Ok(()) }
    }

    /// Whether the first piece of a file to load is still here.
    pub(super) fn holds_file(&self) -> bool {
        self.context.iter().any(|it| matches!(it.body, Body::BeginLoadQuery(_) | Body::Load(_)))
    }

    /// Drops the compressed event around one that is left out.
    pub(super) fn drop_wrapper(&mut self) {
        self.context.pop_if(|event| event.origin.opened);
    }

    /// Ends a statement whose last event is left out.
    pub(super) fn drop_statement(&mut self, emit: Emit<'_>) -> Result<()> {
        self.context.clear();
        if !self.has_opening() {
            self.size = 0;
        }
        let Some(mut last) = self.rows.take() else { return Ok(()) };
        if let Some((_, flags)) = rows_prefix(&mut last) {
            flags.set(RowsFlags::END_OF_STATEMENT, true);
        }
        emit(last)
    }

    #[inline]
    pub(super) fn release(&mut self, emit: Emit<'_>) -> Result<()> {
        self.size = 0;
        self.opening
            .drain(..)
            .chain(self.rows.take())
            .chain(self.context.drain(..))
            .try_for_each(emit)
    }

    /// Completes a transaction with no changes, in place of its opening and its last event.
    pub(super) fn commit_empty(&mut self, last: &Event<'_>, emit: Emit<'_>) -> Result<()> {
        let first = std::mem::take(self).opening.into_iter().next();
        match first {
            Some(mut event @ Event { body: Body::MariaGtid(_), .. }) => {
                if let Body::MariaGtid(old) = &mut event.body {
                    *old = MariaGtidEvent::new(old.domain, old.sequence);
                    old.flags = MariaGtidFlags::TRANSACTIONAL | MariaGtidFlags::ALLOW_PARALLEL;
                }
                emit(event)?;
            }
            _ => emit(control("BEGIN", first.as_ref().unwrap_or(last)))?,
        }
        emit(control("COMMIT", last))
    }
}

/// A statement such as `BEGIN`, with the time, server and offset of another event.
pub(in crate::replica) fn control(statement: &str, place: &Event<'_>) -> Event<'static> {
    let mut query = QueryEvent::new("", statement.to_owned());
    if let Body::Query(original) = &place.body {
        query.thread_id = original.thread_id;
    }
    let mut event = Event { header: place.header, origin: place.origin, ..Event::new(query) };
    event.header.flags = EventFlags::SUPPRESS_USE;
    event.origin.wrapper = None;
    event
}

/// The table id and the flags of a rows event.
pub(super) fn rows_prefix<'e>(event: &'e mut Event<'_>) -> Option<(u64, &'e mut RowsFlags)> {
    match &mut event.body {
        Body::Rows(rows) => Some((rows.table_id, &mut rows.flags)),
        Body::PreGaRows(rows) => Some((rows.table_id, &mut rows.flags)),
        _ => None,
    }
}
