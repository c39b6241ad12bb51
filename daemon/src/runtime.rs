//! The allocator, and threads with room for rendering, which recurses as deep as variables refer to each other.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};

/// A preview of a fleet takes much memory for a moment. jemalloc gives that back, where glibc keeps most of it.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;
/// Free memory goes back after a second, and little waits in each thread's cache.
#[expect(unsafe_code, reason = "jemalloc reads its settings from this symbol")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_SETTINGS: &[u8; 52] = b"dirty_decay_ms:1000,narenas_ratio:1,tcache_max:4096\0";

const STACK_BYTES: usize = 64 << 20;
/// Programs that we start inherit it, and some close every descriptor up to it.
const MOST_DESCRIPTORS: u64 = 1 << 16;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // Each host takes a descriptor, and a service starts with only 1,024.
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.max(limit.maximum.map(|most| most.min(MOST_DESCRIPTORS)));
    _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()
        .expect("the system refused the threads of the async runtime")
});

/// Runs `future` to its end on this thread, with the process's one runtime behind it.
pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

/// Runs `command` on a thread whose stack is as large as those of the runtime.
pub fn on_large_stack<T: Send + 'static>(
    command: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let thread = std::thread::Builder::new().name("command".into()).stack_size(STACK_BYTES).spawn(command)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
