//! Jobs that are granted less than they need.

use omikin::compute::{Context, Observer};
use omikin::data::Error;
use omikin::operations::METHODS;

use crate::{PLANTED, fit};

struct Reports(usize);

impl Observer for Reports {
    fn progress(&mut self, _stage: &str, _done: usize, _total: usize) {
        self.0 += 1;
    }
}

#[test]
fn a_job_that_cannot_fit_is_refused_at_its_start_with_the_estimate() {
    let mut context = Context::with_threads(1);
    context.memory = 10_000;
    for method in METHODS {
        let mut reports = Reports(0);
        let outcome = context.run_observed(&mut reports, |job| fit(job, method, &PLANTED, ""));
        let Err(Error::Limit(message)) = outcome else { panic!("{method:?} was not refused") };
        assert!(message.contains("needs about") && reports.0 == 0, "{method:?}: {message}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_default_thread_count_follows_the_cores_granted() {
    let on_one_core = || unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
        Context::default().run(|_| Ok(rayon::current_num_threads()))
    };
    assert_eq!(std::thread::spawn(on_one_core).join().unwrap(), Ok(1));
}

#[test]
fn a_panic_on_a_worker_becomes_an_error() {
    let outcome =
        Context::with_threads(2).run(|_| Ok(rayon::join(|| 1, || -> i32 { panic!("lost") })));
    assert_eq!(outcome, Err(Error::Internal("lost".into())));
}
