//! The hot operations, and the threads and device that they run on.

mod backend;
mod context;
pub mod counts;
pub mod cpu;
mod cuda;
pub mod gemm;
pub mod granger;
mod job;
pub mod kinetics;
mod large;
pub mod layers;
pub mod linalg;
pub mod math;
mod memory;
pub mod noise;
pub mod prefetch;
pub mod rates;
pub mod reference;
pub mod regression;
pub mod sparse;
mod sparse_tensor;
pub mod splits;
mod tensor;
mod workers;

pub use backend::{Backend, Memory};
pub use context::{Context, Device, Observer};
pub use cpu::Cpu;
pub use cuda::{Cuda, devices};
pub use job::{Job, Level};
pub use large::LargeMatrix;
pub use memory::{Allocator, has_process_limit};
pub use reference::Reference;
pub use sparse_tensor::SparseTensor;
pub use tensor::{Buffer, Element, Indices, Operand, Remote, Tensor};
pub use workers::guard;
