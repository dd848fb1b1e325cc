//! Cipher suites and session keys (IPMI 2.0, 13.28 to 13.32).

use aes::{
    Aes128,
    cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit},
};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::Sha256;

const BLOCK: usize = 16;

/// Both encrypt with AES-128-CBC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    Sha1 = 3,
    Sha256 = 17,
}

impl Suite {
    /// The numbers of the authentication, integrity and confidentiality algorithms.
    pub fn algorithms(self) -> [u8; 3] {
        match self {
            Self::Sha1 => [1, 1, 1],
            Self::Sha256 => [3, 4, 1],
        }
    }

    pub fn hmac(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        fn run<M: Mac + KeyInit>(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
            let mut mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            parts.iter().for_each(|part| mac.update(part));
            mac.finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha1 => run::<Hmac<Sha1>>(key, parts),
            Self::Sha256 => run::<Hmac<Sha256>>(key, parts),
        }
    }

    /// The shortened HMAC of RAKP 4 and of a session's packets.
    pub fn check_value(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        let mut code = self.hmac(key, parts);
        code.truncate(self.check_length());
        code
    }

    pub fn check_length(self) -> usize {
        match self {
            Self::Sha1 => 12,
            Self::Sha256 => 16,
        }
    }
}

pub struct Keys {
    pub suite: Suite,
    integrity: Vec<u8>,
    cipher: [u8; BLOCK],
}

impl Keys {
    pub fn derive(suite: Suite, session_integrity_key: &[u8]) -> Self {
        // The constants have 20 bytes even under SHA-256.
        let key = |number: u8| suite.hmac(session_integrity_key, &[&[number; 20]]);
        let second = key(2);
        Self { suite, integrity: key(1), cipher: std::array::from_fn(|i| second[i]) }
    }

    pub fn sign(&self, bytes: &[u8]) -> Vec<u8> {
        self.suite.check_value(&self.integrity, &[bytes])
    }

    pub fn encrypt(&self, iv: [u8; BLOCK], plain: &[u8]) -> Vec<u8> {
        let pad = (BLOCK - 1 - plain.len() % BLOCK) as u8;
        let mut bytes = [&iv, plain].concat();
        bytes.extend((1..=pad).chain([pad]));
        let mut cipher = cbc::Encryptor::<Aes128>::new(&self.cipher.into(), &iv.into());
        for block in bytes[BLOCK..].as_chunks_mut::<BLOCK>().0 {
            cipher.encrypt_block(block.into());
        }
        bytes
    }

    pub fn decrypt(&self, payload: &[u8]) -> Option<Vec<u8>> {
        let (iv, body) = payload.split_first_chunk::<BLOCK>()?;
        let mut bytes = body.to_vec();
        let (blocks, []) = bytes.as_chunks_mut::<BLOCK>() else { return None };
        let mut cipher = cbc::Decryptor::<Aes128>::new(&self.cipher.into(), &(*iv).into());
        for block in blocks {
            cipher.decrypt_block(block.into());
        }
        let pad = bytes.pop().filter(|pad| usize::from(*pad) < BLOCK)?;
        let padding = bytes.split_off(bytes.len().checked_sub(pad.into())?);
        padding.into_iter().eq(1..=pad).then_some(bytes)
    }
}
