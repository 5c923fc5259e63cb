//! `LOAD DATA` as servers before 5.0.3 logged it, and the blocks of later ones.

use super::*;

/// The thread, the time taken, the lines to skip, two names' lengths and the number of columns.
const FIXED: &[u8] = &[8, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 1, 2, 2, 0, 0, 0];
/// The columns' lengths and names, the table, the database and the file.
const NAMES: &[u8] = b"\x01\x02a\0bc\0t\0db\0in.csv";

fn load(separators: [&'static str; 5]) -> LoadEvent<'static> {
    with(LoadEvent::new("db", "t", "in.csv"), |it| {
        (it.thread_id, it.exec_time, it.skip_lines, it.options) = (8, 2, 1, 4);
        it.separators = separators.map(Into::into);
        it.columns = vec!["a".into(), "bc".into()];
    })
}

#[test]
fn load_has_one_byte_separators_and_a_mask_of_the_empty_ones() {
    let event = round_trip(MYSQL, 6, &[FIXED, b",?\n?\\", &[4], &[0b01010], NAMES]);
    let Body::Load(mut parsed) = event.body else { panic!() };
    assert_eq!(parsed.separators, [",", "", "\n", "", "\\"]);

    // A separator that is too long for it makes it a New_load.
    parsed.separators[2] = "\r\n".into();
    let bytes = encoded(MYSQL, &with(Event::new(*parsed), |it| it.header = event.header));
    assert_eq!(bytes, sealed(12, &[FIXED, b"\x01,\0\x02\r\n\0\x01\\", &[4], NAMES]));
}

#[test]
fn new_load_has_counted_separators() {
    let fields = [FIXED, b"\x01,\x01\"\x02\r\n\0\x01\\", &[4], NAMES];
    check(MYSQL, 12, &fields, load([",", "\"", "\r\n", "", "\\"]));
}

#[test]
fn create_file_adds_an_id_and_the_first_block() {
    let fields = [FIXED, &[6, 0, 0, 0], b"\x01,\0\0\0\0", &[4], NAMES, b"\0", b"1,\0\n"];
    let first_block = Some(LoadBlockEvent::new(6, "1,\0\n"));
    check(MYSQL, 8, &fields, with(load([",", "", "", "", ""]), |it| it.first_block = first_block));
}

#[test]
fn later_events_name_the_file_by_its_id() {
    let id: &[u8] = &[6, 0, 0, 0];
    check(MYSQL, 9, &[id, b"2,3\n"], Body::AppendBlock(LoadBlockEvent::new(6, "2,3\n")));
    check(MYSQL, 10, &[id], Body::ExecLoad(LoadFileEvent::new(6)));
    check(MYSQL, 11, &[id], Body::DeleteFile(LoadFileEvent::new(6)));
}
