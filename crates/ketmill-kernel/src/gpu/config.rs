//! The sizes and formats that kernels are generated for.

use super::ir::RECORD_BYTES;
use super::layout::header;
use crate::{Precision, Shape};

/// Everything that the source of a kernel depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelConfig {
    /// The format of the state.
    pub precision: Precision,
    /// The format in which probabilities are summed: `F64`, or `F32` on a device without it.
    pub sums: Precision,
    /// A thread holds `2^register_bits` amplitudes of a tile; from 2 to 5.
    pub register_bits: u32,
    /// A group has `2^thread_bits` threads; at most 10.
    pub thread_bits: u32,
    /// Shuffles may reach among `2^subgroup_bits` threads. Zero means that there are none.
    pub subgroup_bits: u32,
    /// The lowest address bits that neighbouring threads cover.
    pub coalesced_bits: u32,
    /// Whether the tile kernel keeps its barriers in an outer loop. PoCL's compiler fails without that. With
    /// it, NVIDIA's no longer sees that the coefficients are uniform, and gives each thread a copy.
    pub barriers_apart: bool,
    /// How many groups of the tile kernel should fit on one multiprocessor.
    pub resident_groups: u32,
    /// The size of the tile kernel's argument block, which bounds a pass.
    pub argument_bytes: u32,
}

impl KernelConfig {
    /// What the planner must know of the tile kernel. Subgroups are no part of it.
    pub fn shape(&self) -> Shape {
        Shape {
            max_tile_bits: self.register_bits + self.thread_bits,
            min_tile_bits: self.register_bits + self.coalesced_bits,
            register_bits: self.register_bits,
            low_bits: self.coalesced_bits,
            coalesced_bits: self.coalesced_bits,
            lane_bits: 0,
            // One record ends the program.
            capacity: (self.argument_bytes - header::END - RECORD_BYTES) as usize,
            search_bits: (2 * (self.register_bits + self.thread_bits) + 1).min(26),
        }
    }

    /// The threads of a group.
    pub fn threads(&self) -> u32 {
        1 << self.thread_bits
    }

    /// The groups that have a thread for each of so many items.
    pub fn groups_for(&self, items: u64) -> u64 {
        items.div_ceil(self.threads().into())
    }

    /// The size of one sum of probabilities.
    pub fn sum_bytes(&self) -> u32 {
        self.sums.amplitude_bytes() / 2
    }

    /// The size of a real in which gates are applied.
    pub fn real_bytes(&self) -> u32 {
        self.precision.arithmetic().amplitude_bytes() / 2
    }

    /// How many sums of a pass can wait in shared memory.
    pub fn sum_columns(&self) -> u32 {
        1 << self.register_bits.min(self.thread_bits)
    }

    /// The most qubits of a state: a thread's number in the whole launch must fit a condition.
    pub fn max_qubits(&self) -> u32 {
        32 + self.register_bits
    }
}
