//! A stand-in for the agent's install routes, with faults on request.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use rackwright_installer::{BlockDevice, Error, Machine, Next};
use rackwright_protocol::{
    Mac, Secret,
    image::{Algorithm, ConfigDrive, Hasher, RootDeviceHints},
    install::{BootArgs, Job, Log, Outcome},
};

pub const TOKEN: &str = "s3cret-token";
pub const META_DATA: &str = r#"{"uuid": "1", "hostname": "node-1"}"#;
pub const USER_DATA: &str = "#cloud-config\npassword: hunter2\n";
pub const NETWORK_DATA: &str = r#"{"links": []}"#;
pub const VENDOR_DATA: &str = r#"{"cloud-init": ""}"#;

#[derive(Clone, Debug)]
pub struct Request {
    pub route: String,
    pub offset: usize,
    pub body: Vec<u8>,
    /// How many requests for this route came before.
    pub repeat: usize,
}

pub enum Reply {
    Usual,
    Status(u16, &'static str),
    HangUp,
    /// The usual answer, cut after this many bytes of its body.
    Cut(usize),
    /// The whole image, whatever range was asked for.
    IgnoreRange,
}

pub struct Agent {
    pub job: Job,
    pub image: Vec<u8>,
    /// But for its disks.
    pub machine: Machine,
    pub stop: AtomicBool,
}

pub struct Run {
    pub result: Result<Next, Error>,
    pub requests: Vec<Request>,
}

impl Agent {
    pub fn installing(image: Vec<u8>) -> Self {
        let mut hasher = Hasher::new(Algorithm::Sha256);
        hasher.update(&image);
        let config_drive = ConfigDrive {
            vendor_data: Some(VENDOR_DATA.into()),
            meta_data: META_DATA.into(),
            user_data: Some(Secret::new(USER_DATA.into())),
            network_data: Some(NETWORK_DATA.into()),
        };
        let (size, hints) = (image.len() as u64, RootDeviceHints::default());
        Self {
            image,
            ..Self::with(Job::Install {
                checksum: hasher.finish(),
                size,
                disk_bytes: 0,
                hints,
                disk: None,
                config_drive,
                keep_data: false,
            })
        }
    }

    pub fn with(job: Job) -> Self {
        Self { job, image: Vec::new(), machine: Machine::default(), stop: AtomicBool::new(false) }
    }

    pub fn run(&self, disks: &[BlockDevice]) -> Run {
        self.run_with(disks, |_| Reply::Usual)
    }

    pub fn run_with(&self, disks: &[BlockDevice], script: impl Fn(&Request) -> Reply + Sync) -> Run {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let args = BootArgs {
            url: format!("http://{address}/install/{TOKEN}"),
            mac: Some(Mac([2, 0, 0, 0, 0, 1])),
            address: "127.0.0.1/8".parse().unwrap(),
            gateway: None,
        };
        let (requests, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                for stream in listener.incoming().take_while(|_| !done.load(Ordering::SeqCst)) {
                    scope.spawn(|| self.serve(stream.unwrap(), &requests, &script));
                }
            });
            let machine = Machine { disks: disks.to_vec(), ..self.machine.clone() };
            let result = std::panic::catch_unwind(|| rackwright_installer::run(&args, &machine, &self.stop));
            done.store(true, Ordering::SeqCst);
            TcpStream::connect(address).unwrap();
            result.unwrap()
        });
        Run { result, requests: requests.into_inner().unwrap() }
    }

    fn serve(&self, mut stream: TcpStream, log: &Mutex<Vec<Request>>, script: &impl Fn(&Request) -> Reply) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let number = |prefix| {
            head.iter().find_map(|line| line.strip_prefix(prefix)?.trim_end_matches('-').parse().ok())
        };
        let mut body = vec![0; number("content-length: ").unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let route = head[0].split(' ').nth(1).unwrap().strip_prefix(&format!("/install/{TOKEN}/")).unwrap();
        let repeat = log.lock().unwrap().iter().filter(|request| request.route == route).count();
        let request =
            Request { route: route.into(), offset: number("range: bytes=").unwrap_or(0), body, repeat };
        log.lock().unwrap().push(request.clone());

        let (job, size) = (serde_json::to_vec(&self.job).unwrap(), self.image.len());
        let reply = script(&request);
        let (status, range, body) = match (&reply, route, request.offset) {
            (Reply::HangUp, ..) => return,
            (Reply::Status(status, reason), ..) => (*status, String::new(), reason.as_bytes()),
            (_, "job", _) => (200, String::new(), &job[..]),
            (Reply::IgnoreRange, ..) | (_, "image", 0) => (200, String::new(), &self.image[..]),
            (_, "image", from) => {
                (206, format!("Content-Range: bytes {from}-{}/{size}\r\n", size - 1), &self.image[from..])
            }
            _ => (204, String::new(), &[][..]),
        };
        let head = format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\n{range}Content-Length: {}\r\n\r\n",
            body.len()
        );
        let sent = if let Reply::Cut(length) = reply { length.min(body.len()) } else { body.len() };
        // The installer hangs up on an image that it refuses.
        stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(&body[..sent])).ok();
    }
}

impl Run {
    pub fn of(&self, route: &str) -> Vec<&Request> {
        self.requests.iter().filter(|request| request.route == route).collect()
    }

    pub fn routes(&self) -> Vec<&str> {
        self.requests.iter().map(|request| &*request.route).collect()
    }

    /// The last that was sent.
    pub fn log(&self) -> String {
        serde_json::from_slice::<Log>(&self.of("log").last().unwrap().body).unwrap().text
    }

    #[track_caller]
    pub fn outcome(&self) -> Outcome {
        let [result] = self.of("result")[..] else { panic!("not reported once: {:?}", self.result) };
        serde_json::from_slice(&result.body).unwrap()
    }

    /// The error that the agent was told of, once.
    #[track_caller]
    pub fn reported_error(&self) -> String {
        assert!(self.result.is_err(), "the job succeeded");
        let error = self.outcome().error.unwrap();
        assert!(!error.contains(TOKEN) && !error.contains("hunter2"), "{error}");
        error
    }
}
