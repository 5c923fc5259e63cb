//! The corpus, replayed by us and by the server's own `mysqlbinlog`.

use super::cases::Case;
use super::support::{contents, difference, replay, schema_file, script, wipe};
use crate::server::{Server, installs};

/// The client goes on past statements that failed on the source too.
const CLIENT: [&str; 2] = ["--force", "--local-infile"];
const TRIGGER_BODY: &str = "INSERT INTO audit VALUES (NEW.id, NEW.s)";

fn cases(server: &Server) -> Vec<Case> {
    let (major, minor, _) = server.install.version;
    let vendor = if server.install.is_mariadb { "mariadb" } else { "mysql" };
    let folder = format!("{vendor}-{major}.{minor}/");
    // Neither program can read an encrypted log.
    let is_own = |case: &Case| case.name.starts_with(&folder) && !case.name.ends_with("encrypted");
    let cases: Vec<Case> = Case::all().into_iter().filter(is_own).collect();
    assert!(!cases.is_empty(), "the corpus has no folder {folder}");
    cases
}

fn error_codes(errors: &[String]) -> Vec<&str> {
    errors.iter().map(|error| error.split(' ').nth(1).unwrap()).collect()
}

fn check(server: &Server, case: &Case) -> Result<(), String> {
    let (logs, workload) = (case.logs(), case.read("workload.sql"));
    let workload = String::from_utf8_lossy(&workload);
    if server.install.is_mariadb {
        let old = workload.contains("mysql56_temporal_format");
        server.execute(&format!("SET GLOBAL mysql56_temporal_format = {}", !old));
    }
    wipe(server);
    // mysqlbinlog gets this case's INSERT_ID of 2^63 wrong.
    let reference = match case.name.ends_with("statement-context") {
        true => workload.as_bytes().to_vec(),
        false => server.mysqlbinlog(&logs)?,
    };
    // MySQL refuses mysqlbinlog's comments inside CREATE TABLE ... SELECT.
    let options = [&CLIENT[..], &["--skip-comments", "--default-character-set=utf8mb4"]].concat();
    let mut reference = replay(server, &options, &reference);
    // mysqlbinlog makes an incident a syntax error.
    reference.retain(|error| !error.contains("RELOAD DATABASE"));
    if !reference.iter().all(|error| workload.contains(&format!("error {}", &error[6..10]))) {
        return Err(format!("mysqlbinlog: {reference:?}"));
    }
    let expected = contents(server);
    assert!(!expected.is_empty(), "{} has no tables", case.name);

    let (schema, home) = (schema_file(server), server.home().to_str().unwrap());
    for mode in [&["--max-allowed-packet=2K"][..], &["--plain", "--schema", &schema]] {
        wipe(server);
        let arguments = [&["sql", "--force", "--local-load", home], mode].concat();
        let mut text = script(&arguments, &logs);
        // In plain SQL a trigger would fire again, so it has to go, as the guide says.
        if mode[0] == "--plain" && workload.contains(TRIGGER_BODY) {
            text = String::from_utf8(text).unwrap().replace(TRIGGER_BODY, "DO 0").into();
        }
        let errors = replay(server, &CLIENT, &text);
        let same_errors = errors.is_empty() || error_codes(&errors) == error_codes(&reference);
        if !same_errors {
            return Err(format!("{}: {:?}", mode[0], &errors[..errors.len().min(3)]));
        }
        if let Some(difference) = difference(&contents(server), &expected) {
            return Err(format!("{}: {difference}", mode[0]));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_corpus_replays_as_with_mysqlbinlog() {
    let mut failures = Vec::new();
    for install in installs() {
        let mut launch = install.server().id(99).option("--local-infile=ON");
        if !install.is_mariadb {
            launch = launch.option("--gtid-mode=OFF_PERMISSIVE");
        }
        let server = launch.start();
        let cases = cases(&server);
        println!("{}: {} cases", install.name, cases.len());
        for case in cases {
            if let Err(failure) = check(&server, &case) {
                failures.push(format!("{}: {failure}", case.name));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
