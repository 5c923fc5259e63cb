//! GTID events of older servers, of replicas and of Group Replication.

use binlog_codec::gtid::MariaGtid;

use super::*;

fn start(gtid: &str) -> GtidEvent {
    GtidEvent::new(Some(gtid.parse().unwrap()))
}

#[test]
fn a_gtid_may_end_after_any_versions_fields() {
    let mut expected = start(&format!("{UUID_TEXT}:300"));
    expected.flags = GtidFlags::MAY_HAVE_STATEMENTS;
    let mut body = [&[1], UUID, &300u64.to_le_bytes()].concat();
    type Change = fn(&mut GtidEvent);
    let steps: [(&[u8], Change); 6] = [
        (&[], |_| {}),
        (&[2, 3, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0], |it| {
            it.clock = Some(LogicalClock { last_committed: 3, sequence_number: 4 });
        }),
        (&[6, 0, 0, 0, 0, 0, 0x80, 5, 0, 0, 0, 0, 0, 0], |it| {
            (it.commit_time, it.original_commit_time) = (Some(6), Some(5));
        }),
        (&[0xfd, 0, 0, 1], |it| it.transaction_length = Some(65_536)),
        (&[0x12, 0x3a, 1, 0x80, 0xa1, 0x38, 1, 0], |it| {
            (it.server_version, it.original_server_version) = (Some(80402), Some(80033));
        }),
        (&[2, 0, 0, 0, 0, 0, 0, 0], |it| it.commit_group_ticket = Some(2)),
    ];
    for (bytes, set) in steps {
        body.extend(bytes);
        set(&mut expected);
        check(MYSQL, 33, &[&body], expected.clone());
    }
}

/// A number below 128 is one byte: itself, doubled. A signed one is doubled first.
#[test]
fn a_tagged_gtid_has_numbered_fields() {
    let uuid = Vec::from_iter(UUID.iter().map(|byte| byte * 2));
    let fields: [&[u8]; 14] = [
        &[2, 50 * 2, 0], // version, size, last field that must be known
        &[0, 2],
        &[2],
        &uuid,
        &[4, 0x61, 0x09],
        &[6, 4, b'a', b'b'],
        &[8, 3 * 4],
        &[10, 4 * 4],
        &[12, 6 * 2],
        &[14, 5 * 2],
        &[16, 0x45, 0x04],
        &[18, 0x43, 0x0f, 0x0b],
        &[20, 0x93, 0xd0, 0x09],
        &[22, 2 * 2],
    ];
    let expected = with(start(&format!("{UUID_TEXT}:ab:300")), |it| {
        it.flags = GtidFlags::MAY_HAVE_STATEMENTS;
        it.clock = Some(LogicalClock { last_committed: 3, sequence_number: 4 });
        (it.commit_time, it.original_commit_time) = (Some(6), Some(5));
        it.transaction_length = Some(273);
        (it.server_version, it.original_server_version) = (Some(90600), Some(80402));
        it.commit_group_ticket = Some(2);
    });
    let fields = fields.concat();
    check(MYSQL, 42, &[&fields], expected.clone());

    let newer = with([&fields[..], &[24, 2]].concat(), |bytes| bytes[1] += 2 * 2);
    let event = round_trip(MYSQL, 42, &[&newer]);
    assert_eq!((event.body, &event.trailing[..]), (expected.into(), &[24, 2][..]));
    let needed = with(newer, |bytes| bytes[2] = 12 * 2);
    assert!(decoder(MYSQL).decode(&sealed(42, &[&needed])).unwrap().next_event().is_err());
}

#[test]
fn a_mariadb_gtid_has_the_fields_that_its_flags_announce() {
    let fields: [&[u8]; 10] = [
        &8u64.to_le_bytes(), // sequence
        &[3, 0, 0, 0],       // domain
        &[2 | 64],
        &11u64.to_le_bytes(), // commit id
        &[0xff, 0xff, 0xff, 0xff, 2, 1],
        b"abc",
        &[1 | 8 | 16],
        &[2],                // extra engines
        &7u64.to_le_bytes(), // the ALTER that it rolls back
        &[5, 0, 0, 0],       // thread
    ];
    let expected = with(MariaGtidEvent::new(3, 8), |it| {
        use MariaGtidExtraFlags as Extra;
        it.flags = MariaGtidFlags::GROUP_COMMIT | MariaGtidFlags::PREPARED_XA;
        it.commit_id = Some(11);
        it.xa_id = Some(with(XaId::new("ab"), |id| (id.format_id, id.bqual) = (-1, "c".into())));
        it.extra_flags = Extra::MULTI_ENGINE | Extra::ROLLBACK_ALTER | Extra::THREAD_ID;
        (it.extra_engines, it.alter_sequence, it.thread_id) = (Some(2), Some(7), Some(5));
    });
    check(MARIADB, 162, &fields, expected);
}

#[test]
fn a_large_xa_format_id_prints_as_mysql_spells_it() {
    let event = round_trip(MYSQL, 38, &[&[0], &[0xff; 4], &[1, 0, 0, 0], &[0; 4], b"b"]);
    let Body::XaPrepare(prepare) = event.body else { panic!() };
    assert_eq!(prepare.id.to_string(), "X'62',X'',4294967295");
}

#[test]
fn a_mariadb_gtid_keeps_the_padding_of_a_large_transaction() {
    let event = round_trip(MARIADB, 162, &[&8u64.to_le_bytes(), &[3, 0, 0, 0], &[0], &[0; 3725]]);
    assert_eq!(event.body, MariaGtidEvent::new(3, 8).into());
}

#[test]
fn a_gtid_list_has_flags_above_its_count() {
    let fields: [&[u8]; 4] = [&[1, 0, 0, 0x20], &[3, 0, 0, 0], &[4, 0, 0, 0], &5u64.to_le_bytes()];
    let expected = with(GtidListEvent::new(vec![MariaGtid::new(3, 4, 5)]), |it| it.flags = 2);
    check(MARIADB, 163, &fields, expected);
}
