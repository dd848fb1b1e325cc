//! The algorithms of cipher suites 17 and 3 (13.28 to 13.32).

use aes::{
    Aes128,
    cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit},
};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::Sha256;

const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// Suite 17.
    Sha256,
    /// Suite 3.
    Sha1,
}

impl Suite {
    pub fn number(self) -> u8 {
        match self {
            Self::Sha256 => 17,
            Self::Sha1 => 3,
        }
    }

    /// The numbers of its authentication, integrity and confidentiality algorithms.
    pub fn algorithms(self) -> [u8; 3] {
        match self {
            Self::Sha256 => [3, 4, 1],
            Self::Sha1 => [1, 1, 1],
        }
    }

    /// How much of an HMAC goes into a packet's trailer, and into RAKP 4.
    pub fn short_length(self) -> usize {
        match self {
            Self::Sha256 => 16,
            Self::Sha1 => 12,
        }
    }

    pub fn hmac(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        fn run<M: Mac + KeyInit>(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
            let mut mac = M::new_from_slice(key).expect("HMAC takes keys of any length");
            parts.iter().for_each(|part| mac.update(part));
            mac.finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha256 => run::<Hmac<Sha256>>(key, parts),
            Self::Sha1 => run::<Hmac<Sha1>>(key, parts),
        }
    }

    pub fn short_hmac(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        let mut code = self.hmac(key, parts);
        code.truncate(self.short_length());
        code
    }
}

/// Compares without stopping at the first difference.
pub fn same_code(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.iter().zip(b).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

#[derive(Clone)]
pub struct Keys {
    pub suite: Suite,
    integrity: Vec<u8>,
    cipher: [u8; BLOCK],
}

impl Keys {
    pub fn derive(suite: Suite, session_key: &[u8]) -> Self {
        // The constants have 20 bytes even with SHA-256.
        let second = suite.hmac(session_key, &[&[2; 20]]);
        Self {
            suite,
            integrity: suite.hmac(session_key, &[&[1; 20]]),
            cipher: std::array::from_fn(|i| second[i]),
        }
    }

    pub fn sign(&self, bytes: &[u8]) -> Vec<u8> {
        self.suite.short_hmac(&self.integrity, &[bytes])
    }

    pub fn encrypt(&self, iv: [u8; BLOCK], plain: &[u8]) -> Vec<u8> {
        let padding = (BLOCK - 1 - plain.len() % BLOCK) as u8;
        let mut data = [&iv, plain].concat();
        data.extend((1..=padding).chain([padding]));
        let mut cipher = cbc::Encryptor::<Aes128>::new(&self.cipher.into(), &iv.into());
        for block in data[BLOCK..].as_chunks_mut::<BLOCK>().0 {
            cipher.encrypt_block(block.into());
        }
        data
    }

    pub fn decrypt(&self, payload: &[u8]) -> Option<Vec<u8>> {
        let (iv, data) = payload.split_first_chunk::<BLOCK>()?;
        let mut data = data.to_vec();
        let (blocks, []) = data.as_chunks_mut::<BLOCK>() else { return None };
        let mut cipher = cbc::Decryptor::<Aes128>::new(&self.cipher.into(), iv.into());
        for block in blocks {
            cipher.decrypt_block(block.into());
        }
        let padding = data.pop()?;
        data.truncate(data.len().checked_sub(padding.into())?);
        Some(data)
    }
}
