//! The encoded form of a pass, as the encoder writes it and the tile kernel reads it.
//!
//! The argument block is a header, then the instructions, then the coefficients in the order in which
//! the instructions consume them. Addresses are in bytes. An instruction begins with a record of four
//! `u32`s: its opcode, an operand and a condition. The encoding is dense because a GPU caches only some 2 KiB of
//! its arguments, and waits for one miss at a time.
//!
//! | Instruction | In place of the condition | Further records | Coefficients, each group padded to whole records |
//! | --- | --- | --- | --- |
//! | rotation, turn, scaling | the bits of its simple terms, and how many others it has | a condition for each other | base, and tangent, shears or a filler; every two simple terms; each other |
//! | lean rotation | the bits whose parity negates | | the 3 reals of a [`Mix`](crate::Mix) |
//! | parity | the bits whose parity inverts the operand | | 1 |
//! | flip, shuffle | | | |
//! | matrix | | | 4 |
//! | dense | | | the 48 reals of [`three_product_form`](crate::three_product_form) |
//! | lean dense | | | the 20 [reals](crate::Mix::dense_reals) |
//! | exchange | | for each position, its shared-memory masks for the write and for the read | |
//! | sum | the registers that it negates, and its number of probes | for each, its column, the bits whose parity negates, and its condition | |
//! | total | the number of its first sum, and that of all | | |
//!
//! The operand selects registers, one bit each, or is a shuffle's mask. That of a turn is one more than the column for its
//! current, or else zero. A condition is a mask and a value for
//! `tile number << thread bits | thread`. A *simple* term tests that one bit of that is set.
//!
//! In a batch, a record stands for each group of coefficients, with where they are among a member's own.

use super::arguments::Spread;
use super::{KernelConfig, KernelId};
use crate::Slot;

/// The tile kernel's instructions, in the order of their opcodes. Those with a factor come first, those that
/// move data between threads come last, and the opcode after them ends the program.
pub fn opcodes(config: &KernelConfig, id: KernelId) -> Vec<Opcode> {
    let slots = (0..config.register_bits as u8).map(Slot);
    let pairs = slots.clone().flat_map(|high| (0..high.0).map(move |low| [Slot(low), high]));
    let mut all: Vec<Opcode> = slots.clone().map(Opcode::Rotate).collect();
    all.extend(slots.clone().map(Opcode::Turn));
    all.extend(slots.clone().map(|slot| Opcode::ScaleOnes(slot.mask())));
    all.extend(pairs.clone().map(|[low, high]| Opcode::ScaleOnes(low.mask() | high.mask())));
    all.extend([Opcode::ScaleSelected, Opcode::Parity]);
    all.extend(slots.clone().map(Opcode::LeanRotate));
    all.extend(slots.clone().map(|slot| Opcode::FlipOnes(slot, 0)));
    all.extend(
        pairs.clone().flat_map(|[a, b]| [Opcode::FlipOnes(a, b.mask()), Opcode::FlipOnes(b, a.mask())]),
    );
    all.extend(slots.clone().map(Opcode::FlipSelected));
    all.extend(slots.clone().map(Opcode::Matrix));
    all.extend(pairs.clone().map(Opcode::Dense));
    all.extend(pairs.clone().map(Opcode::LeanDense));
    let few =
        slots.clone().map(Slot::mask).chain(pairs.map(|[low, high]| low.mask() | high.mask())).chain([0]);
    all.extend(few.map(Opcode::WeighOnes));
    all.extend([Opcode::WeighSelected, Opcode::Exchange, Opcode::Barrier, Opcode::Total]);
    all.extend(slots.filter(|_| config.subgroup_bits > 0).map(Opcode::Shuffle));
    all.retain(|opcode| id == KernelId::BatchTile || !opcode.needs_batch());
    all
}

/// An instruction with the operands that are compiled into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Rotate(Slot),
    Turn(Slot),
    LeanRotate(Slot),
    /// Scales the registers whose number has all these bits.
    ScaleOnes(u64),
    ScaleSelected,
    Parity,
    /// Flips the pairs whose number has this bit, if any.
    FlipOnes(Slot, u64),
    FlipSelected(Slot),
    Matrix(Slot),
    Dense([Slot; 2]),
    LeanDense([Slot; 2]),
    WeighOnes(u64),
    WeighSelected,
    Exchange,
    /// Comes before a sum, if other threads may still be reading shared memory.
    Barrier,
    /// Adds up as many columns of sums as its operand says.
    Total,
    /// An exchange that only trades a slot for a bit of the number within a subgroup.
    Shuffle(Slot),
}

impl Opcode {
    pub fn has_factor(&self) -> bool {
        matches!(self, Self::Rotate(_) | Self::Turn(_) | Self::ScaleOnes(_) | Self::ScaleSelected)
    }

    pub fn stays_in_thread(&self) -> bool {
        !matches!(self, Self::Exchange | Self::Barrier | Self::Total | Self::Shuffle(_))
    }

    fn needs_batch(&self) -> bool {
        use Opcode::{Barrier, Total, Turn, WeighOnes, WeighSelected};
        matches!(self, Turn(_) | WeighOnes(_) | WeighSelected | Barrier | Total)
    }
}

/// Where a record has its condition.
pub const CONDITION: u32 = 8;

/// Offsets in the argument block. Lists by position have the kernel's full `thread_bits` entries for
/// the threads, and then the slots.
pub mod header {
    use super::Spread;

    const POSITIONS: u32 = 16;

    /// `u64`: the address of the first tile.
    pub const ORIGIN: u32 = 0;
    /// `u64`: the distance between the states of a batch.
    pub const STATE_STRIDE: u32 = 8;
    /// `u32`: where the coefficients start.
    pub const COEFFICIENTS: u32 = 16;
    /// `u32`: the registers that are loaded, the others being zero.
    pub const PRESENT_REGISTERS: u32 = 20;
    /// Two `u32`s: the mask and value of the threads that load anything.
    pub const PRESENT_THREADS: u32 = 24;
    /// `u32`: the threads that a tile has. In a small one, the rest of the group holds zeros and stores nothing.
    pub const THREADS: u32 = 32;
    /// `u32`: whether the group must wait for its loads before it stores, as no exchange has done that.
    pub const FENCE: u32 = 36;
    /// A real that is 1, unknown to the compiler.
    pub const ONE: u32 = 40;
    /// `u32`s, in a batch: the size of one member's coefficients, and its tiles.
    pub const MEMBER_BYTES: u32 = 48;
    pub const TILE_COUNT: u32 = 52;
    /// A `u64` for each position: its address bit when loading.
    pub const LOAD: u32 = 64;
    /// The same when storing.
    pub const STORE: u32 = LOAD + 8 * POSITIONS;
    /// From a tile's number to its address.
    pub const TILES: Spread = Spread(STORE + 8 * POSITIONS);
    /// The first instruction.
    pub const END: u32 = TILES.end();
}
