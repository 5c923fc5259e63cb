//! `GtidSet` against MySQL's own GTID functions.

use binlog_codec::gtid::GtidSet;

use crate::server::mysql_installs;

const UUIDS: [&str; 3] = [
    "0badcafe-8081-ff00-7f80-444455556666",
    "C0FFEE00-0000-4000-8000-000000000001",
    "c0ffee00-0000-4000-8000-0000000000f0",
];
const TAGS: [&str; 5] = ["a", "A_", "a1", "_z", "abcdefghijklmnopqrstuvwxyz_01234"];
const TAGS_SINCE: (u32, u32, u32) = (8, 3, 0);

/// A linear congruential generator, so that every run tries the same sets.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Untidy on purpose: UUIDs repeat, and intervals overlap in any order.
    fn set_text(&mut self, tagged: bool) -> String {
        let mut text = String::new();
        for _ in 0..self.below(6) {
            text += self.pick(&UUIDS);
            for _ in 0..=self.below(5) {
                if tagged && self.below(4) == 0 {
                    text += &format!(":{}", self.pick(&TAGS));
                }
                let first = self.pick(&[1, 1, 1, i64::MAX - 37]) + self.below(30) as i64;
                text += &match self.below(8) {
                    0 => format!(":{first}"),
                    length => format!(":{first}-{}", first + length as i64),
                };
            }
            text += self.pick(&[",", ", ", ",\n", " ,,\r\n"]);
        }
        text
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn set_algebra_gives_the_same_as_on_mysql() {
    for install in mysql_installs() {
        let (mut random, tagged) = (Random(35), install.is_mysql_from(TAGS_SINCE));
        let pairs = [(); 400].map(|()| (random.set_text(tagged), random.set_text(tagged)));
        let script = pairs.each_ref().map(|(a, b)| {
            format!(
                "SELECT GTID_SUBTRACT('{a}', '') AS normal, GTID_SUBTRACT('{a}', '{b}') AS minus,
                    GTID_SUBTRACT('{a},{b}', '') AS either,
                    GTID_SUBTRACT('{a}', GTID_SUBTRACT('{a}', '{b}')) AS common,
                    GTID_SUBSET('{a}', '{b}') AS subset;"
            )
        });
        let rows = install.server().start().query(&script.concat());
        assert_eq!(rows.len(), pairs.len());
        for (texts, row) in pairs.iter().zip(rows) {
            let (a, b): (GtidSet, GtidSet) = (texts.0.parse().unwrap(), texts.1.parse().unwrap());
            let ours = [
                a.to_string(),
                a.difference(&b).to_string(),
                a.union(&b).to_string(),
                a.intersection(&b).to_string(),
                u8::from(a.is_subset(&b)).to_string(),
            ];
            assert_eq!(row, ours.map(Some), "{}: {texts:?}", install.name);
        }
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn odd_text_is_taken_or_refused_as_on_mysql() {
    let endings = [
        "",
        ":",
        "::1",
        ":0",
        ":0-3",
        ":5-3",
        ":5-0",
        ":-5",
        ":1-2-3",
        " : 1 - 3 : 7 ",
        ":1 2",
        ":9223372036854775806",
        ":9223372036854775807",
    ];
    let tag_endings = [
        ":tag",
        ":tag:",
        ":a:b:1",
        ": Tag :1",
        ":1a:1",
        ":a-b:1",
        ":abcdefghijklmnopqrstuvwxyz_012345:1",
    ];
    for install in mysql_installs() {
        let server = install.server().start();
        let mut endings = endings.to_vec();
        if install.is_mysql_from(TAGS_SINCE) {
            endings.extend(tag_endings);
        }
        // The versions differ here. Like 9.6, the crate refuses an interval without an end; like
        // 5.7 to 8.4, it reads numbers as C's `strtoll` does.
        if install.is_mysql_from((9, 0, 0)) {
            endings.push(":5-");
        } else {
            endings.extend([":+4", ":010", ":0x1F", ":08"]);
        }
        let disagreements = Vec::from_iter(endings.iter().filter_map(|ending| {
            let text = format!("{}{ending}", UUIDS[0]);
            let theirs = server.try_query(&format!("SELECT GTID_SUBTRACT('{text}', '')")).ok();
            let ours = text.parse::<GtidSet>().ok().map(|set| vec![vec![Some(set.to_string())]]);
            (ours != theirs).then_some((ending, ours, theirs))
        }));
        assert!(disagreements.is_empty(), "{}: {disagreements:?}", install.name);
    }
}
