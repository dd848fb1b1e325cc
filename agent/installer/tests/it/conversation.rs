use std::sync::atomic::Ordering;

use rackwright_installer::Error;
use rackwright_protocol::install::Begin;

use crate::{
    agent::{Agent, Reply, Request},
    disks::{MIB, TestDisk, gpt_image, pipe},
    install::assert_installed,
};

#[test]
fn every_request_survives_a_restarting_agent_and_the_image_resumes() {
    let image = gpt_image();
    for file in [image.clone(), pipe(&image, "zstd")] {
        let disk = TestDisk::new(16 * MIB);
        let run = Agent::installing(file).run_with(disk.only(), |request| {
            match (&*request.route, request.repeat) {
                (_, 0) => Reply::HangUp,
                (_, 1) => Reply::Status(503, "starting"),
                ("job", 2) => Reply::Cut(10),
                ("image", _) => Reply::Cut(700_001),
                _ => Reply::Usual,
            }
        });
        assert!(run.result.is_ok(), "{:?}", run.result);
        assert_installed(&disk, &image);
        let offsets: Vec<_> = run.of("image").iter().map(|request| request.offset).collect();
        assert_eq!(offsets[..5], [0, 0, 0, 700_001, 1_400_002]);

        let posts = run.requests.iter().filter(|request| request.route != "image");
        let mut runs: Vec<_> = posts
            .map(|post| {
                serde_json::from_slice::<serde_json::Value>(&post.body).unwrap()["run"].as_u64().unwrap()
            })
            .collect();
        runs.dedup();
        assert_eq!(runs.len(), 1);
    }
}

#[test]
fn an_answer_that_ignores_the_range_is_not_written() {
    let disk = TestDisk::new(16 * MIB);
    let run = Agent::installing(gpt_image()).run_with(disk.only(), |request| {
        match (&*request.route, request.repeat) {
            ("image", 0) => Reply::Cut(1_500_000),
            ("image", _) => Reply::IgnoreRange,
            _ => Reply::Usual,
        }
    });
    assert!(run.reported_error().contains("is not bytes 1500000 to"));
}

#[test]
fn a_refusal_is_final_and_the_disk_stays_as_it_was() {
    let (disk, agent) = (TestDisk::used(), Agent::installing(gpt_image()));
    let before = disk.bytes();
    for (route, results) in [("job", 0), ("image", 1), ("begin", 0)] {
        let refuse = |request: &Request| {
            if request.route == route { Reply::Status(409, "not\x1b you") } else { Reply::Usual }
        };
        let run = agent.run_with(disk.only(), refuse);
        assert_eq!((run.of(route).len(), run.of("result").len()), (1, results));
        assert_eq!(
            run.result.unwrap_err().to_string(),
            format!("the agent refused `{route}` with status 409: not  you")
        );
        assert!(disk.bytes() == before);
    }
}

#[test]
fn a_refused_progress_report_calls_the_install_off() {
    let disk = TestDisk::new(16 * MIB);
    let refuse = |request: &Request| {
        if request.route == "progress" { Reply::Status(410, "aborted") } else { Reply::Usual }
    };
    let run = Agent::installing(gpt_image()).run_with(disk.only(), refuse);
    assert!(matches!(run.result, Err(Error::Refused { route: "progress", .. })));
    assert_eq!(disk.signature(0), "");
}

#[test]
fn begin_names_the_disk() {
    let mut disk = TestDisk::new(16 * MIB);
    disk.device.serial = Some("S1".into());
    let run = Agent::installing(gpt_image()).run(disk.only());
    let routes: Vec<_> =
        run.requests.iter().map(|request| &*request.route).filter(|route| *route != "progress").collect();
    assert_eq!(routes, ["job", "log", "image", "begin", "log", "result"]);
    let named = serde_json::from_slice::<Begin>(&run.of("begin")[0].body).unwrap().disk;
    assert_eq!((&*named.name, named.serial.as_deref(), named.size_bytes), ("/dev/sda", Some("S1"), 16 * MIB));
}

#[test]
fn after_a_loss_of_power_nothing_is_written_or_reported() {
    for (route, answered) in [("job", false), ("begin", true), ("progress", true)] {
        let (disk, agent) = (TestDisk::used(), Agent::installing(gpt_image()));
        let at_the_time = std::sync::OnceLock::new();
        let run = agent.run_with(disk.only(), |request| {
            if request.route != route {
                return Reply::Usual;
            }
            at_the_time.get_or_init(|| disk.bytes());
            agent.stop.store(true, Ordering::SeqCst);
            if answered { Reply::Usual } else { Reply::HangUp }
        });
        assert!(matches!(run.result, Err(Error::Stopped)), "{route}: {:?}", run.result);
        assert_eq!(run.requests.last().unwrap().route, route);
        assert!(at_the_time.get() == Some(&disk.bytes()), "{route}");
    }
}
