//! A machine to follow the manual on: this one, with every change to it kept in the test's own memory.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use rackwright_e2e::{binary, checkout, netns};

use crate::{output, words};

/// cargo's target folder.
pub fn target(path: &str) -> PathBuf {
    binary("lcmctl").ancestors().nth(2).unwrap().join(path)
}

/// The shell blocks of one section of the manual.
pub fn blocks<const N: usize>(page: &str, heading: &str) -> [String; N] {
    let text = fs::read_to_string(checkout(format!("docs/{page}.md"))).unwrap();
    let section = text.split("\n## ").find(|section| section.starts_with(heading)).expect(heading);
    let found = section.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned());
    found.collect::<Vec<_>>().try_into().expect("the manual has changed, and this test must follow it")
}

pub fn is_root() -> bool {
    let is_root = nix::unistd::geteuid().is_root();
    if !is_root {
        eprintln!("skipped: only root can make users and overlay /usr");
    }
    is_root
}

pub struct Machine {
    pub home: PathBuf,
}

impl Machine {
    /// `programs` comes first in its PATH.
    pub fn new(programs: Option<&Path>) -> Self {
        assert!(netns::is_inside(), "this would change the machine itself");
        let mount = |line: &str| output(Command::new("mount").args(words(line))).unwrap();
        mount("-t tmpfs -o mode=755 none /run");
        for folder in ["boot", "etc", "opt", "usr", "var"] {
            let (upper, work) = (format!("/run/upper/{folder}"), format!("/run/work/{folder}"));
            [&upper, &work].into_iter().try_for_each(fs::create_dir_all).unwrap();
            mount(&format!(
                "-t overlay -o lowerdir=/{folder},upperdir={upper},workdir={work} none /{folder}"
            ));
        }
        // No service could run them where they are, if that is in a home folder.
        for program in ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"] {
            let mut found = env::split_paths(&env::var_os("PATH").unwrap())
                .map(|dir| dir.join(program))
                .collect::<Vec<_>>();
            found.retain(|file| file.exists());
            let place = Path::new("/run/bin").join(program);
            fs::create_dir_all("/run/bin").and_then(|()| fs::write(&place, "")).unwrap();
            output(Command::new("mount").arg("--bind").arg(&found[0]).arg(place)).unwrap();
        }
        let kernel = target("rig/kernel");
        assert!(kernel.exists(), "{} is missing; tests/rig/prepare makes it", kernel.display());
        for (from, to) in [("boot/.", "/boot"), ("lib/modules/.", "/usr/lib/modules")] {
            output(Command::new("cp").arg("-rsf").arg(kernel.join(from)).arg(to)).unwrap();
        }
        for network in ["192.0.2.2/24", "198.51.100.2/24"] {
            netns::ip(&["address", "add", network, "dev", "lo"]);
        }

        let home = PathBuf::from("/run/home");
        fs::create_dir(&home).unwrap();
        let stand_ins = checkout("tests/e2e/tests/packaging/bin");
        let first =
            programs.into_iter().chain([stand_ins.as_path()]).map(|dir| format!("{}:", dir.display()));
        let path = first.collect::<String>() + "/run/bin:/usr/sbin:/usr/bin:/sbin:/bin";
        fs::write(home.join(".variables"), format!("export PATH='{path}'")).unwrap();
        Self { home }
    }

    /// In the home folder, with the variables that earlier commands have set. Returns all that they printed.
    pub fn try_run(&self, commands: &str) -> Result<String, String> {
        let script = format!(
            ". ~/.variables; exec >~/.output 2>&1; set -ae -o pipefail\n{commands}\nexport -p >~/.variables"
        );
        let mut bash = Command::new("/bin/bash");
        let outcome =
            output(bash.args(["-c", &script]).env_clear().env("HOME", &self.home).current_dir(&self.home));
        let printed = fs::read_to_string(self.home.join(".output")).unwrap();
        if outcome.is_ok() { Ok(printed) } else { Err(printed) }
    }

    #[track_caller]
    pub fn run(&self, commands: &str) -> String {
        self.try_run(commands).unwrap_or_else(|printed| panic!("{commands}\nfailed with:\n{printed}"))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = self.try_run("tail -n 30 ./*.log; kubectl describe racks,bmh");
            eprintln!("{}", shown.unwrap_or_else(|printed| printed));
        }
    }
}
