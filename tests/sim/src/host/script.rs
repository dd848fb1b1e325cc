//! As much of iPXE's language as tells what a script boots. Control flow is not followed.

use anyhow::{Context, Result, bail, ensure};

#[derive(Debug, PartialEq, Eq)]
pub enum Choice {
    Kernel { url: String, command_line: String, initrd: String },
    Disk,
}

pub fn interpret(script: &str) -> Result<Choice> {
    ensure!(script.starts_with("#!ipxe"), "it does not start with #!ipxe");
    let (mut kernel, mut initrd, mut leaves) = (None, None, false);
    for line in script.lines() {
        let words: Vec<&str> =
            line.split_whitespace().take_while(|word| !matches!(*word, "||" | "&&")).collect();
        match words.as_slice() {
            ["kernel", url, arguments @ ..] => kernel = Some((url.to_string(), arguments.join(" "))),
            ["initrd", url] => initrd = Some(url.to_string()),
            ["imgfree"] => (kernel, initrd) = (None, None),
            ["boot"] => {
                let (url, command_line) = kernel.context("`boot` comes before any `kernel`")?;
                let initrd = initrd.context("`boot` comes before any `initrd`")?;
                return Ok(Choice::Kernel { url, command_line, initrd });
            }
            ["sanboot" | "exit" | "iseq", ..] => leaves = true,
            _ => {}
        }
    }
    if kernel.is_some() || !leaves {
        bail!("it boots neither a kernel nor the disk");
    }
    Ok(Choice::Disk)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_found_among_retries() {
        let script =
            "#!ipxe\n:load\nkernel http://a/k x=1  y || goto load\ninitrd http://a/i ||\nboot\nexit 1\n";
        let expected = Choice::Kernel {
            url: "http://a/k".into(),
            command_line: "x=1 y".into(),
            initrd: "http://a/i".into(),
        };
        assert_eq!(interpret(script).unwrap(), expected);
    }

    #[test]
    fn leaving_ipxe_boots_the_disk() {
        assert_eq!(interpret("#!ipxe\nsanboot --drive 0x80 ||\nexit 1").unwrap(), Choice::Disk);
    }

    #[test]
    fn scripts_that_boot_nothing_are_errors() {
        for script in
            ["exit", "#!ipxe\necho exit", "#!ipxe\nkernel k\nboot", "#!ipxe\nkernel k\ninitrd i\nexit"]
        {
            assert!(interpret(script).is_err(), "{script}");
        }
    }
}
