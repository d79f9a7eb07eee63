//! What a device asks of the passes that it runs.

/// The limits of a device's tiles. This is all that the planner knows of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The largest tile has `2^max_tile_bits` amplitudes.
    pub max_tile_bits: u32,
    /// The smallest tile, and so the smallest buffer. At least `low_bits + 2`.
    pub min_tile_bits: u32,
    /// How many tile positions are register slots, if the tile has that many above the coalesced ones.
    pub register_bits: u32,
    /// Every tile holds this many of the lowest address bits, so that memory is moved in runs.
    pub low_bits: u32,
    /// At load and store, position `i` holds address bit `i` for each `i` below this. At most `low_bits`.
    pub coalesced_bits: u32,
    /// An exchange cannot move this many of the lowest positions; a shuffle does. Either zero or
    /// `coalesced_bits`.
    pub lane_bits: u32,
    /// The most that a pass may hold, as the sum of its [`footprint`]s.
    pub capacity: usize,
    /// From this many qubits on, a pass takes longer than a search for a better tile.
    pub search_bits: u32,
}

impl Shape {
    /// The number of register slots in a tile of `2^tile_bits` amplitudes.
    pub fn slots(&self, tile_bits: u32) -> u32 {
        self.register_bits.min(tile_bits - self.coalesced_bits)
    }
}

/// The share of [`Shape::capacity`] that each part of a pass takes: its largest encoded size in bytes.
pub mod footprint {
    /// A [`PauliString`](crate::PauliString).
    pub const STRING: usize = 32;
    /// One [probe](crate::Pass::probes), with its share of the adding up.
    pub const PROBE: usize = 64;
    /// A [`Term`](crate::Term).
    pub const TERM: usize = 32;
    /// A rotation or a phase with room for a filler among its terms, a parity, a flip, or a shuffle.
    pub const SMALL: usize = 64;
    /// A 2x2 matrix.
    pub const MATRIX: usize = 80;
    /// A 4x4 matrix.
    pub const DENSE: usize = 400;
    /// An exchange.
    pub const EXCHANGE: usize = 144;
}
