//! Numbers, bytes and text from the input.

use arbitrary::Arbitrary;

use super::Generator;
use crate::charset::Charset;

/// Characters that quoting, escaping or conversion may get wrong.
const AWKWARD: [char; 20] = [
    '\0', '\n', '\r', '\t', '\x1a', ' ', '\'', '"', '`', '\\', ',', '%', 'é', 'ß', 'Ж', '€', '表',
    'ソ', '\u{feff}', '😀',
];

impl<'a> Generator<'_, 'a> {
    pub(super) fn any<T: Arbitrary<'a> + Default>(&mut self) -> T {
        self.input.arbitrary().unwrap_or_default()
    }

    pub(super) fn up_to(&mut self, most: usize) -> usize {
        self.input.int_in_range(0..=most as u64).unwrap_or(0) as usize
    }

    /// False once the input has run out.
    pub(super) fn one_in(&mut self, chances: usize) -> bool {
        self.up_to(chances - 1) == chances - 1
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() - 1)]
    }

    pub(super) fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(2).then(|| make(self))
    }

    pub(super) fn several<T, C: FromIterator<T>>(
        &mut self,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> C {
        (0..self.up_to(most)).map(|_| make(self)).collect()
    }

    /// A number up to `most`, often at an end of that range or next to a power of two.
    pub(super) fn number(&mut self, most: u64) -> u64 {
        match self.up_to(7) {
            0 => 0,
            1 => most,
            2 | 3 => {
                let power = 1 << self.up_to(most.max(1).ilog2() as usize);
                (power - u64::from(self.one_in(2))).min(most)
            }
            _ => self.input.int_in_range(0..=most).unwrap_or(0),
        }
    }

    pub(super) fn bits(&mut self, width: u8) -> u64 {
        self.number(u64::MAX >> (64 - width))
    }

    pub(super) fn double(&mut self) -> f64 {
        match self.up_to(2) {
            0 => f64::from(self.any::<i16>()) / 100.0,
            1 => self.pick(&[f64::MAX, f64::MIN, f64::MIN_POSITIVE, 5e-324, 1e15, 1e-7]),
            _ => Some(self.any::<f64>()).filter(|number| number.is_finite()).unwrap_or(1.0),
        }
    }

    pub(super) fn float(&mut self) -> f32 {
        match self.up_to(2) {
            0 => f32::from(self.any::<i16>()) / 100.0,
            1 => self.pick(&[f32::MAX, f32::MIN, f32::MIN_POSITIVE, 1e-45, 16_777_216.0]),
            _ => Some(self.any::<f32>()).filter(|number| number.is_finite()).unwrap_or(1.0),
        }
    }

    /// Mostly short, and at times on either side of what one or two length bytes hold.
    fn length(&mut self, most: usize) -> usize {
        let length = match self.up_to(63) {
            63 if self.long_strings_left > 0 => {
                self.long_strings_left -= 1;
                65_534 + self.up_to(3)
            }
            58.. => 248 + self.up_to(10),
            short => short % 12,
        };
        length.min(most)
    }

    pub(super) fn bytes(&mut self, most: usize) -> Vec<u8> {
        let length = self.length(most);
        let pattern: Vec<u8> = (0..length.min(12)).map(|_| self.any()).collect();
        pattern.into_iter().cycle().take(length).collect()
    }

    /// At most `most` characters that the set has.
    pub(super) fn text(&mut self, charset: Charset, most: usize) -> String {
        let length = self.length(most);
        let pattern: Vec<char> = (0..length.min(12)).map(|_| self.character(charset)).collect();
        pattern.into_iter().cycle().take(length).collect()
    }

    fn character(&mut self, charset: Charset) -> char {
        let character = match self.any::<u8>() {
            letter @ ..160 => char::from(b'a' + letter % 26),
            awkward @ ..240 => AWKWARD[usize::from(awkward) % AWKWARD.len()],
            _ => char::from_u32(self.any::<u16>().into()).unwrap_or(char::MAX),
        };
        let mut buffer = [0; 4];
        let text = &*character.encode_utf8(&mut buffer);
        let survives = |bytes: &[u8]| charset.decode(bytes).is_ok_and(|back| back == text);
        if charset.encode(text).is_ok_and(|bytes| survives(&bytes)) { character } else { 'x' }
    }

    /// A name that ends in `_` and its number, so that no two are alike and none ends in a space.
    pub(super) fn name(&mut self, charset: Charset, number: usize) -> String {
        format!("{}_{number}", self.text(charset, 4).replace('\0', ""))
    }
}
