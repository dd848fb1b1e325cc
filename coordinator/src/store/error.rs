use std::{fmt::Display, io, path::Path};

use rackwright_protocol::{bmc::Fingerprint, firmware::MAX_PACKAGE_BYTES, image::Checksum, text};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the file is over the limit of {} GiB", MAX_PACKAGE_BYTES >> 30)]
    TooLarge,
    #[error("the file is empty")]
    Empty,
    #[error("the file has {found} bytes, not {expected}")]
    WrongSize { expected: u64, found: u64 },
    #[error("the file has the checksum {found}, not {expected}")]
    WrongChecksum { expected: Checksum, found: Checksum },
    #[error(
        "the file does not fit in the coordinator's folder {folder}, where {} MiB stay free; make room \
         there, or choose another with --firmware-dir",
        reserve >> 20
    )]
    Full { folder: String, reserve: u64 },
    #[error("the firmware store is taking in {} files already; try again later", super::MAX_WRITERS)]
    Busy,
    #[error("the firmware store has no file with the SHA-256 {0}")]
    Missing(Fingerprint),
    #[error("the firmware store's file with the SHA-256 {0} is damaged")]
    Damaged(Fingerprint),
    #[error("the offset {offset} is beyond the file's {size} bytes")]
    BeyondEnd { offset: u64, size: u64 },
    #[error("cannot use the firmware store {place} ({cause}); {remedy}")]
    Unavailable { place: String, cause: String, remedy: &'static str },
}

impl Error {
    pub(super) fn folder(folder: &Path, cause: impl Display) -> Self {
        Self::Unavailable {
            place: folder.display().to_string(),
            cause: cause.to_string(),
            remedy: "let the coordinator write there, or choose another folder with --firmware-dir",
        }
    }

    pub(super) fn file(folder: &Path, reserve: u64, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::Full { folder: folder.display().to_string(), reserve }
            }
            _ => Self::folder(folder, error),
        }
    }

    pub(super) fn bucket(url: &str, error: &object_store::Error) -> Self {
        let cause = match error {
            object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. } => {
                "access is denied".into()
            }
            other => root_cause(other),
        };
        let remedy = "check --firmware-store and the coordinator's AWS_* variables";
        Self::Unavailable { place: url.into(), cause, remedy }
    }
}

/// The outer errors hold timings, which would make a lasting failure read differently each time.
pub(super) fn root_cause(error: &object_store::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let root = causes.last().map(ToString::to_string).unwrap_or_default();
    let code = root.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
    text::clean(code.map_or(&root, |(code, _)| code), 300)
}
