//! How much memory a call has been granted, and how much of it is left.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::amount;
use crate::data::{Error, Result};

/// What the process holds, in bytes, as each kind of limit counts it. Zeros where there is no /proc.
#[derive(Default, Clone, Copy)]
struct Usage {
    mapped: f64,
    resident: f64,
    writable: f64,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: sysconf only reads a system constant.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as f64;
        let pages = read_to_string("/proc/self/statm").unwrap_or_default();
        let bytes = |field| {
            pages.split(' ').nth(field).and_then(|count| count.parse().ok()).unwrap_or(0.0) * page
        };
        Self { mapped: bytes(0), resident: bytes(1), writable: bytes(5) }
    }
}

/// One limit, and what counts against it now.
#[derive(Clone, Copy)]
pub struct Account {
    source: &'static str,
    limit: f64,
    held: f64,
}

impl Account {
    pub fn room(self) -> f64 {
        self.limit - self.held
    }

    pub fn require(self, bytes: f64, what: &str) -> Result<()> {
        if bytes <= self.room() {
            return Ok(());
        }
        let [needed, held, limit] = [bytes, self.held, self.limit].map(amount);
        Err(Error::Limit(format!(
            "{what} needs about {needed} of memory beside the {held} in use, but {} grants only \
             {limit}",
            self.source
        )))
    }

    /// The error for work that has outgrown this limit.
    pub fn overrun(self) -> Error {
        let [held, limit] = [self.held, self.limit].map(amount);
        Error::Limit(format!(
            "the work needs about {held} of memory or more, but {} grants only {limit}",
            self.source
        ))
    }
}

pub struct Grant {
    /// The caller's limit, which is on this call alone and not on its host.
    asked: Option<u64>,
    resident_at_start: f64,
    /// The bytes of the call's input, where that was made before the call.
    input: AtomicU64,
    physical: Option<u64>,
    control_group: Option<u64>,
    address_space: Option<u64>,
    data_segment: Option<u64>,
}

impl Grant {
    /// `asked` is in bytes; 0 sets no limit of the caller's own.
    pub fn new(asked: u64) -> Self {
        let [address_space, data_segment] = process_limits();
        Self {
            asked: (asked > 0).then_some(asked),
            resident_at_start: Usage::now().resident,
            input: AtomicU64::new(0),
            physical: physical(),
            control_group: control_group(),
            address_space,
            data_segment,
        }
    }

    pub fn count_input(&self, bytes: u64) {
        self.input.store(bytes, Ordering::Relaxed);
    }

    /// Whatever is in use.
    pub fn least_limit(&self) -> u64 {
        let limits = [self.physical, self.control_group, self.address_space, self.data_segment];
        limits.into_iter().chain([self.asked]).flatten().min().unwrap_or(u64::MAX)
    }

    /// The limit that leaves the least room.
    pub fn tightest(&self) -> Account {
        let usage = Usage::now();
        least_room(self.on_residence(usage).into_iter().chain(self.on_mappings(usage)))
    }

    /// The tightest of the limits that no allocation fails by: the process would outgrow them.
    pub fn tightest_on_residence(&self) -> Account {
        least_room(self.on_residence(Usage::now()))
    }

    /// The tighter of `ulimit -v` and `ulimit -d`, which also count what is reserved and unused.
    pub fn tightest_on_mappings(&self) -> Account {
        least_room(self.on_mappings(Usage::now()))
    }

    fn on_residence(&self, usage: Usage) -> [Account; 3] {
        let grown = (usage.resident - self.resident_at_start).max(0.0);
        [
            account("`memory`", self.asked, grown + self.input.load(Ordering::Relaxed) as f64),
            account("the control group", self.control_group, usage.resident),
            account("this machine", self.physical, usage.resident),
        ]
    }

    fn on_mappings(&self, usage: Usage) -> [Account; 2] {
        [
            account("ulimit -v", self.address_space, usage.mapped),
            account("ulimit -d", self.data_segment, usage.writable),
        ]
    }
}

fn account(source: &'static str, limit: Option<u64>, held: f64) -> Account {
    Account { source, limit: limit.map_or(f64::INFINITY, |limit| limit as f64), held }
}

fn least_room(accounts: impl IntoIterator<Item = Account>) -> Account {
    accounts.into_iter().min_by(|a, b| a.room().total_cmp(&b.room())).expect("a limit")
}

/// Whether `ulimit -v` or `ulimit -d` is set, under which allocations fail.
pub fn has_process_limit() -> bool {
    process_limits().iter().any(Option::is_some)
}

fn process_limits() -> [Option<u64>; 2] {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is to a live rlimit, which a failure leaves as it is.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
    })
}

fn physical() -> Option<u64> {
    // SAFETY: sysconf only reads a system constant.
    let (pages, size) =
        unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    Some(u64::try_from(pages).ok()? * u64::try_from(size).ok()?)
}

fn control_group() -> Option<u64> {
    let limit_of = |line: &str| {
        let mut fields = line.splitn(3, ':').skip(1);
        let (root, file) = match fields.next()? {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        // Schedulers put the limit on a group above the process's own.
        let groups = Path::new(fields.next()?.trim_start_matches('/')).ancestors();
        let limit = |group| read_to_string(Path::new(root).join(group).join(file)).ok();
        groups.filter_map(|group| limit(group)?.trim().parse::<u64>().ok()).min()
    };
    read_to_string("/proc/self/cgroup").ok()?.lines().filter_map(limit_of).min()
}
