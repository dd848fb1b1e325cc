//! Names and passwords for the accounts that Rackwright creates.

use rackwright_protocol::{
    BmcId, Secret,
    bmc::{Fingerprint, PasswordRules},
};
use rand::{
    Rng,
    seq::{IndexedRandom, SliceRandom},
};

const LENGTH: u16 = 16;
/// Nothing here is easily misread, and every vendor accepts these symbols.
const LOWER: &[u8] = b"abcdefghijkmnopqrstuvwxyz";
const UPPER: &[u8] = b"ABCDEFGHJKLMNPQRSTUVWXYZ";
const DIGITS: &[u8] = b"23456789";
const SYMBOLS: &[u8] = b"-_+";

/// The same for one BMC each time, so that a second takeover reuses the account's slot.
pub fn username(prefix: &str, bmc: BmcId) -> String {
    let Fingerprint(bytes) = Fingerprint::of(&bmc.0.to_be_bytes());
    prefix.chars().chain(bytes[..6].iter().map(|byte| char::from(b'a' + byte % 26))).collect()
}

pub fn generate(rules: PasswordRules, random: &mut impl Rng) -> Secret {
    let longest = rules.max_length.filter(|most| *most > 0).unwrap_or(u16::MAX);
    let length = usize::from(LENGTH.max(rules.min_length.unwrap_or(0)).min(longest).clamp(8, 64));
    let any = [LOWER, UPPER, DIGITS].concat();
    loop {
        let classes =
            [LOWER, UPPER, DIGITS, SYMBOLS].into_iter().chain(std::iter::repeat(&any[..])).take(length);
        let mut password: Vec<u8> = classes.filter_map(|class| class.choose(random).copied()).collect();
        password.shuffle(random);
        // BMCs refuse repeats and runs, and a leading dash would read as an option.
        let has_run = password
            .windows(2)
            .any(|pair| pair[0].to_ascii_lowercase().abs_diff(pair[1].to_ascii_lowercase()) <= 1);
        if password[0].is_ascii_alphabetic() && !has_run {
            return Secret::new(password.into_iter().map(char::from).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn passwords_fit_the_bmcs_limits_and_have_every_class() {
        let mut random = StdRng::seed_from_u64(1);
        for (min_length, max_length, expected) in [
            (None, None, 16),
            (Some(8), Some(12), 12),
            (Some(18), Some(20), 18),
            (Some(0), Some(0), 16),
            (Some(9999), None, 64),
        ] {
            for _ in 0..20 {
                let password = generate(PasswordRules { min_length, max_length }, &mut random);
                let bytes = password.expose().as_bytes();
                assert_eq!(bytes.len(), expected);
                assert!(
                    [LOWER, UPPER, DIGITS, SYMBOLS]
                        .iter()
                        .all(|class| bytes.iter().any(|byte| class.contains(byte)))
                );
            }
        }
    }
}
