//! The GPU kernels, written once.
//!
//! Each kernel is ordinary Rust that drives a typed builder, and yields an [`ir::Kernel`]. A printer,
//! which knows no quantum mechanics, turns that into one GPU language. Beside each kernel stands the
//! function that packs its arguments into a [`Launch`].

mod amplitudes;
mod arguments;
mod builder;
mod config;
mod encode;
pub mod ir;
mod layout;
mod pair;
pub mod print;
pub mod probe;
pub mod readout;
mod tile;
mod trade;

pub use config::KernelConfig;
pub use encode::encode;
pub use pair::{PAIRS_OF_A_THREAD, pair};
pub use trade::trade;

/// Names one of the kernels. Each has the state as its first buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KernelId {
    /// Runs a pass on one state, with the coefficients among its arguments.
    Tile,
    /// Runs a pass on a batch, with each member's coefficients as an input.
    BatchTile,
    /// See [`readout::weights`].
    Weights,
    /// See [`readout::locate`].
    Locate,
    /// See [`readout::gather`].
    Gather,
    /// See [`trade`].
    Trade,
    /// See [`pair`].
    Pair,
}

impl KernelId {
    /// Every kernel.
    pub const ALL: [Self; 7] =
        [Self::Tile, Self::BatchTile, Self::Weights, Self::Locate, Self::Gather, Self::Trade, Self::Pair];

    /// The name of its entry point.
    pub fn name(self) -> &'static str {
        ["tile", "batch_tile", "weights", "locate", "gather", "trade", "pair"][self as usize]
    }

    /// The shared memory of a group.
    pub fn shared_bytes(self, config: &KernelConfig) -> u32 {
        let of_a_thread = match self {
            Self::Tile | Self::BatchTile => {
                config.precision.arithmetic().amplitude_bytes() << config.register_bits
            }
            Self::Weights => config.sum_bytes(),
            Self::Locate | Self::Gather | Self::Trade | Self::Pair => 0,
        };
        of_a_thread * config.threads()
    }

    /// Generates the kernel.
    pub fn generate(self, config: &KernelConfig) -> ir::Kernel {
        match self {
            Self::Tile | Self::BatchTile => tile::kernel(config, self),
            Self::Weights => readout::weights_kernel(config),
            Self::Locate => readout::locate_kernel(config),
            Self::Gather => readout::gather_kernel(config),
            Self::Trade => trade::kernel(config),
            Self::Pair => pair::kernel(config),
        }
    }
}

/// Everything that a launch needs but the state.
#[derive(Clone, Debug)]
pub struct Launch {
    /// What to run.
    pub kernel: KernelId,
    /// The number of thread groups along two axes. Unless the first is a power of two, more do no harm.
    pub groups: [u64; 2],
    /// The argument block, of exactly the kernel's [`ir::Kernel::argument_bytes`].
    pub arguments: Vec<u8>,
    /// What the buffers after the state must hold.
    pub inputs: Vec<Vec<u8>>,
    /// The size of the last buffer, which gets the results. Zero if there is none.
    pub output_bytes: usize,
}
