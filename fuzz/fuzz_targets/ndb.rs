//! An NDB node's history, written as a log: its epochs are found again, a failover misses and
//! repeats none, and conflicts reject just the transactions that they must. Four bytes choose the
//! replica's state, then three bytes each step.

#![no_main]

use std::collections::{HashMap, HashSet};
use std::io::Cursor;

use binlog_codec::event::NdbInfo;
use binlog_codec::log_set::LogSet;
use binlog_codec::ndb::{
    Applier, ConflictFn, ConflictRole, Decision, Epoch, EpochTransaction, Epochs, LocalRow,
    TransactionConflicts, resume_after,
};
use binlog_codec::row::Operation;
use binlog_codec::{Body, Reader};
use binlog_codec_fuzz::ndb::{self, Entry};

const FUNCTIONS: [&str; 9] = [
    "NDB$OLD(version)",
    "NDB$MAX(version)",
    "NDB$MAX_DELETE_WIN(version)",
    "NDB$MAX_INS(version)",
    "NDB$MAX_DEL_WIN_INS(version)",
    "NDB$EPOCH()",
    "NDB$EPOCH_TRANS()",
    "NDB$EPOCH2()",
    "NDB$EPOCH2_TRANS()",
];
const ROLES: [ConflictRole; 4] =
    [ConflictRole::Primary, ConflictRole::Secondary, ConflictRole::Pass, ConflictRole::None];

/// The epochs that the log has, which are those of the history, with as many changes.
fn index(log: &[u8], history: &[Entry]) -> Vec<EpochTransaction> {
    let mut epochs = Epochs::new();
    let found = Reader::from_slice(log).filter_map(|event| epochs.step(&event.unwrap()).unwrap());
    let found = Vec::from_iter(found);
    let counted = found.iter().map(|transaction| {
        let counts = transaction.counts;
        (transaction.epoch, [counts.inserts, counts.updates, counts.deletes])
    });
    let logged = history.iter().filter_map(|entry| {
        let Entry::Epoch(epoch, changes) = entry else { return None };
        let count =
            |operation| changes.iter().filter(|it| it.operation == operation).count() as u64;
        Some((*epoch, ndb::OPERATIONS.map(count)))
    });
    assert_eq!(Vec::from_iter(counted), Vec::from_iter(logged));
    found
}

fn fail_over(log: &[u8], history: &[Entry], applied: Epoch) {
    let epochs = index(log, history);
    let is_applied = |entry: &Entry| matches!(entry, Entry::Epoch(epoch, _) if *epoch <= applied);
    let mut still_to_apply = history.iter().rev().take_while(|entry| !is_applied(entry));
    let may_miss_changes = still_to_apply.any(|entry| matches!(entry, Entry::Incident));

    let log = log.to_vec();
    let logs = LogSet::open(["no-such-folder/log"]).expect("a path need not exist");
    let mut logs = logs.with_opener(move |_| Ok(Cursor::new(log.clone())));
    match resume_after(&mut logs, applied) {
        Ok(resumption) => {
            assert!(!may_miss_changes);
            assert!(!resumption.is_certain || epochs[0].epoch <= applied);
            for transaction in epochs {
                assert_eq!(
                    transaction.position >= resumption.position,
                    transaction.epoch > applied
                );
            }
        }
        Err(error) => {
            let has_it = epochs.iter().any(|transaction| transaction.epoch == applied);
            let was_reset = !epochs.is_sorted_by_key(|transaction| transaction.epoch);
            assert!(may_miss_changes || !has_it || was_reset, "{error}");
        }
    }
}

/// What rejecting transactions has to come to, worked out the slow way.
#[derive(Default)]
struct Rejections {
    /// Each change's key and transaction, in order.
    changes: Vec<(u8, u64)>,
    in_conflict: HashSet<u64>,
}

impl Rejections {
    fn all(&self) -> HashSet<u64> {
        let mut rejected = self.in_conflict.clone();
        loop {
            let count = rejected.len();
            let mut spoilt_keys = HashSet::new();
            for (key, transaction) in &self.changes {
                if spoilt_keys.contains(key) || rejected.contains(transaction) {
                    spoilt_keys.insert(key);
                    rejected.insert(*transaction);
                }
            }
            if rejected.len() == count {
                return rejected;
            }
        }
    }
}

/// Applies the whole log as one epoch. At first a replica has the rows whose bits are in `present`.
fn apply(log: &[u8], function: &ConflictFn, applier: Applier, present: u8) {
    let has_versions = function.column().is_some();
    let at_first = |key: u8| match key {
        _ if has_versions => LocalRow::Timestamp(key.into()),
        _ => LocalRow::WrittenLocally(ndb::epoch(key)),
    };
    let keys = (0..ndb::KEYS).filter(|key| present >> key & 1 == 1);
    let mut rows = HashMap::<_, _>::from_iter(keys.map(|key| (key, at_first(key))));
    let (mut conflicts, mut expected) = (TransactionConflicts::new(), Rejections::default());

    for event in Reader::from_slice(log) {
        let Body::Rows(event) = event.unwrap().body else { continue };
        let Some(info) = NdbInfo::of(&event) else { continue };
        let change = event.rows.changes().next().unwrap().unwrap();
        let image = change.images().last().unwrap();
        let (key, version) = (image.get_as("id").unwrap(), image.get_as("version").unwrap());
        let local = rows.get(&key).copied().unwrap_or(LocalRow::Missing);
        let Ok(decision) = function.decide(&change, info, local, applier) else {
            return assert_eq!(applier.role, ConflictRole::None);
        };
        let transaction = info.transaction_id.unwrap();
        conflicts.track(&change, info, decision).unwrap();
        expected.changes.push((key, transaction));
        match (decision, change.operation()) {
            (Decision::Apply, Operation::Delete) => drop(rows.remove(&key)),
            (Decision::Apply, _) if has_versions => {
                let takes_greatest = function.to_string().starts_with("NDB$MAX");
                let is_newer = !matches!(local, LocalRow::Timestamp(own) if own >= version);
                assert!(is_newer || !takes_greatest, "a version never goes back");
                rows.insert(key, LocalRow::Timestamp(version));
            }
            (Decision::Apply, _) => drop(rows.insert(key, LocalRow::Replicated)),
            (Decision::RejectTransaction(_), _) => {
                assert!(function.is_transactional());
                expected.in_conflict.insert(transaction);
            }
            _ => {}
        }
    }
    let rejected = (0..=u8::MAX.into()).filter(|&transaction| conflicts.is_rejected(transaction));
    assert_eq!(HashSet::from_iter(rejected), expected.all());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[applied, function, role, present, ref steps @ ..] = input else { return };
    let history = ndb::history(steps);
    let log = ndb::log(&history).unwrap();
    fail_over(&log, &history, ndb::epoch(applied));

    let function = FUNCTIONS[usize::from(function) % FUNCTIONS.len()].parse().unwrap();
    let applier = Applier::new(ROLES[usize::from(role) % ROLES.len()], ndb::epoch(applied));
    apply(&log, &function, applier, present);
});
