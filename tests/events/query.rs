//! Status variables and user variables.

use binlog_codec::charset::Collation;

use super::*;

fn query_with(status: &[u8]) -> Vec<u8> {
    let length = (status.len() as u16).to_le_bytes();
    [&[8, 0, 0, 0][..], &[2, 0, 0, 0], &[1], &[0x26, 4], &length, status, b"d\0DO 1"].concat()
}

#[track_caller]
fn check_status(status: &[u8], variables: &[StatusVar<'_>]) {
    let expected = with(QueryEvent::new("d", "DO 1"), |it| {
        (it.thread_id, it.exec_time, it.error_code) = (8, 2, 1062);
        variables.iter().try_for_each(|variable| it.status.push(variable)).unwrap();
    });
    check(MYSQL, 2, &[&query_with(status)], expected.clone());
    assert_eq!(Vec::from_iter(expected.status.iter()), variables);
}

/// Another variable follows each, which shows that its length was understood.
#[test]
fn every_status_variable_has_its_own_length() {
    use StatusVar::*;
    let word = 0x0807_0605_0403_0201;
    let cases: [(&[u8], StatusVar<'_>); 27] = [
        (&[0, 1, 2, 3, 4], Flags2(0x0403_0201)),
        (&[1, 1, 2, 3, 4, 5, 6, 7, 8], SqlMode(word)),
        (b"\x02\x03std\0", OldCatalog(b"std")),
        (&[3, 10, 0, 3, 1], AutoIncrement(10, 259)),
        (&[4, 8, 0, 45, 0, 22, 1], Collations(Collation(8), Collation(45), Collation(278))),
        (b"\x05\x06+01:00", TimeZone(b"+01:00")),
        (b"\x06\x03std", Catalog(b"std")),
        (&[7, 4, 0], TimeNames(4)),
        (&[8, 22, 1], DatabaseCollation(Collation(278))),
        (&[9, 1, 2, 3, 4, 5, 6, 7, 8], TablesToUpdate(word)),
        (&[10, 1, 1, 0, 0], SourceEventSize(257)),
        (b"\x0b\x03ada\x01%", Invoker(b"ada", b"%")),
        (b"\x0c\x02a\0bc\0", Databases(vec![b"a", b"bc"])),
        (&[12, 0], Databases(Vec::new())),
        (&[12, 254], TooManyDatabases(254)),
        (&[13, 0x3f, 0x42, 0x0f], Microseconds(999_999)),
        (&[16, 1], ExplicitTimestampDefaults(1)),
        (&[17, 1, 2, 3, 4, 5, 6, 7, 8], DdlXid(word)),
        (&[18, 255, 0], DefaultUtf8mb4Collation(Collation(255))),
        (&[19, 1], RequirePrimaryKey(1)),
        (&[20, 1], DefaultTableEncryption(1)),
        (&[21, 1], CascadeTriggers(1)),
        (&[128, 0x3f, 0x42, 0x0f], MariaMicroseconds(999_999)),
        (&[129, 1, 2, 3, 4, 5, 6, 7, 8], MariaXid(word)),
        (&[130, 2], MariaGtidFlags(2, None)),
        (&[130, 8, 1, 2, 3, 4, 5, 6, 7, 8], MariaGtidFlags(8, Some(word))),
        (&[131, 1, 45, 0, 0, 9], MariaCollations(vec![(Collation(45), Collation(2304))])),
    ];
    for (bytes, variable) in cases {
        check_status(&[bytes, &[7, 1, 0]].concat(), &[variable, TimeNames(1)]);
    }
}

#[test]
fn a_reserved_code_filler_or_a_cut_value_takes_the_rest_of_the_block() {
    for code in [14, 15, 255, 1] {
        let variables = [StatusVar::TimeNames(4), StatusVar::Unknown(code, &[7, 1, 0])];
        check_status(&[7, 4, 0, code, 7, 1, 0], &variables);
    }
}

#[test]
fn execute_load_query_has_its_own_fields_before_the_status_block() {
    let fields: [&[u8]; 6] = [
        &[0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 3, 0],
        &[6, 0, 0, 0],             // the file
        &[4, 0, 0, 0, 9, 0, 0, 0], // the clause to replace
        &[2],
        &[7, 4, 0],
        b"d\0LOAD DATA",
    ];
    let query = with(QueryEvent::new("d", "LOAD DATA"), |it| {
        it.status.push(&StatusVar::TimeNames(4)).unwrap();
    });
    let expected = ExecuteLoadQueryEvent::new(query, 6, 4..9);
    check(MYSQL, 18, &fields, with(expected, |it| it.duplicates = Duplicates::REPLACE));
}

#[test]
fn a_user_variable_may_lack_its_sign_or_name_its_type() {
    let name: &[u8] = b"\x01\0\0\0v\0";
    let binary: &[u8] = &[63, 0, 0, 0];
    let old = round_trip(MYSQL, 14, &[name, &[2], binary, &[8, 0, 0, 0], &[0xff; 8]]);
    assert!(matches!(old.body, Body::UserVar(it) if it.value == UserValue::Int(-1)));

    let point = UserVarEvent::new("v", UserValue::String("wkb".into()));
    let point = with(point, |it| it.type_name = Some("point".into()));
    check(MARIADB, 14, &[name, &[0], binary, b"\x03\0\0\0wkb", b"\x02\x05point"], point);

    let unknown = UserVarEvent::new("v", UserValue::Unknown(9, "?".into()));
    check(MYSQL, 14, &[name, &[9], binary, b"\x01\0\0\0?"], unknown);
}
