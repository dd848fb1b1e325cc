//! Files of checksums, as `sha256sum` and its kin write them and distributions publish them.

use rackwright_protocol::{image::Checksum, report::Problem, text};
use reqwest::{Response, Url};

use super::{
    Fault,
    image::{cause, get},
};

/// Thousands of lines.
const MAX_SIZE: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Miss {
    NoChecksums,
    NotListed,
    Conflicting,
}

/// The strongest checksum of the file at `path`. A line without a name counts if it is the only one.
/// A PGP signature around the lines is passed over, not checked.
pub fn find(list: &str, path: &str) -> Result<Checksum, Miss> {
    let lines: Vec<_> = list.lines().filter_map(parse).collect();
    match &lines[..] {
        [] => return Err(Miss::NoChecksums),
        [(checksum, "" | "-")] => return Ok(checksum.clone()),
        _ => {}
    }
    // Folders tell `amd64/os.raw` from `arm64/os.raw`; but a list may also name where the file was built.
    let shared = |name: &str| parts(name).zip(path.rsplit('/')).take_while(|(a, b)| a == b).count();
    let rank = |(checksum, name): &(Checksum, &str)| {
        (shared(name), shared(name) == parts(name).count(), checksum.hex().len())
    };
    let named = lines.iter().filter(|(_, name)| !name.is_empty() && shared(name) > 0);
    let best = named.clone().max_by_key(|line| rank(line)).ok_or(Miss::NotListed)?;
    if named.clone().any(|line| rank(line) == rank(best) && line.0 != best.0) {
        return Err(Miss::Conflicting);
    }
    Ok(best.0.clone())
}

/// From the last.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(['/', '\\']).filter(|part| !["", "."].contains(part))
}

/// `None` if it is too long.
pub(super) async fn read(mut response: Response) -> reqwest::Result<Option<String>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(chunk);
        if bytes.len() > MAX_SIZE {
            return Ok(None);
        }
    }
    Ok(Some(decode(&bytes)))
}

/// Another line's name may be in any encoding.
fn decode(bytes: &[u8]) -> String {
    let lossy = |_| text::decode(String::from_utf8_lossy(bytes).as_bytes());
    text::decode(bytes).or_else(lossy).unwrap_or_default()
}

/// `DIGEST  NAME`, `DIGEST *NAME`, `SHA256 (NAME) = DIGEST`, OpenSSL's `SHA2-256(NAME)= DIGEST`, or `DIGEST`.
fn parse(line: &str) -> Option<(Checksum, &str)> {
    let line = line.trim();
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if let Ok(checksum) = Checksum::parse(first) {
        let name = rest.trim_start();
        return Some((checksum, name.strip_prefix('*').unwrap_or(name)));
    }
    let ((algorithm, name), digest) =
        line.rsplit_once('=').and_then(|(left, digest)| Some((left.split_once('(')?, digest)))?;
    // The name of the algorithm keeps out others whose digests are as long, such as BLAKE2b.
    let algorithm = algorithm.trim().replace("SHA2-", "SHA");
    let checksum = Checksum::parse(&format!("{algorithm}:{}", digest.trim())).ok()?;
    Some((checksum, name.trim_end().strip_suffix(')')?))
}

/// The URL's path, with its escapes undone.
fn path_of(url: &str) -> String {
    let url = Url::parse(url).ok();
    let mut parts = url.as_ref().map_or("", Url::path).split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.split_at_checked(2).and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend(byte.into_iter().chain(rest.bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) async fn look_up(list_url: &str, image_url: &str) -> Result<Checksum, Fault> {
    let unusable = |what: &str| {
        let message = format!(
            "the checksum file {what}; correct spec.image.checksum, or give the digest itself. The disk was not touched"
        );
        Fault::Final(Problem::new("ChecksumNotFound", message))
    };
    let response = get(list_url).await.and_then(Response::error_for_status).map_err(unreachable)?;
    let list = read(response).await.map_err(unreachable)?.ok_or_else(|| unusable("is larger than 1 MiB"))?;
    let path = path_of(image_url);
    let name = text::clean(path.rsplit('/').next().unwrap_or_default(), 100);
    find(&list, &path).map_err(|miss| match miss {
        Miss::NoChecksums => unusable("holds no MD5, SHA-256 or SHA-512 digest"),
        Miss::NotListed => unusable(&format!("has no line for \"{name}\"")),
        Miss::Conflicting => unusable(&format!("has different digests for \"{name}\"")),
    })
}

fn unreachable(error: reqwest::Error) -> Fault {
    let remedy = "check spec.image.checksum, and that the rack can reach it";
    let message = format!("the agent cannot fetch the checksum file ({}); {remedy}", cause(error));
    Fault::Passing(Problem::new("ImageUnreachable", message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(list: &str) -> Result<String, Miss> {
        let digests =
            [("@a", "a".repeat(64)), ("@b", "B".repeat(64)), ("@m", "c".repeat(32)), ("@l", "d".repeat(128))];
        let list = digests.iter().fold(list.to_owned(), |list, (short, digest)| list.replace(short, digest));
        find(&list, &path_of("http://images/amd64/my%20os.raw?key=a/b"))
            .map(|checksum| checksum.hex()[..1].into())
    }

    #[test]
    fn every_usual_form_is_read() {
        for list in [
            "@b",
            "@b  -\n",
            "# my os.raw\n@a  not my os.raw\n@b  my os.raw\n@a  my os.raw.xz\n",
            "@b *my os.raw",
            "@b  ./my os.raw\n@a  ./old/my os.raw",
            "@b *.\\my os.raw",
            "@b\t./build/my os.raw ",
            "@a  arm64/my os.raw\n@b  amd64/my os.raw",
            "MD5 (my os.raw) = @m\nSHA256 (my os.raw) = @b\nBLAKE2b (my os.raw) = @l",
            "SHA2-256(my os.raw)= @b",
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n# my os.raw: 9 bytes\nSHA256 (my os.raw) = @b\n\
             -----BEGIN PGP SIGNATURE-----\n\n@a\n=AbCd\n-----END PGP SIGNATURE-----\n",
        ] {
            assert_eq!(found(list), Ok("b".into()), "{list}");
        }
    }

    #[test]
    fn a_name_in_another_encoding_costs_no_line() {
        let list = [b"\xef\xbb\xbf", "b".repeat(64).as_bytes(), b"  my os.raw\r@a  caf\xe9\r"].concat();
        assert_eq!(found(&decode(&list)), Ok("b".into()));
    }

    #[test]
    fn nothing_is_guessed() {
        assert_eq!(found("<html>my os.raw</html>"), Err(Miss::NoChecksums));
        assert_eq!(found("@a  other.raw"), Err(Miss::NotListed));
        assert_eq!(found("@a\n@b"), Err(Miss::NotListed));
        assert_eq!(found("@a  one/my os.raw\n@b  two/my os.raw"), Err(Miss::Conflicting));
    }
}
