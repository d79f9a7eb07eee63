//! Turns a [`Pass`] into a launch of the tile kernel.

use std::ops::Range;

use super::arguments::Arguments;
use super::ir::RECORD_BYTES;
use super::layout::{Opcode, header, opcodes};
use super::{KernelConfig, KernelId, Launch};
use crate::{Coefficient, Condition, Factor, Mix, Op, Pass, Pattern, Slot, Subcube, Summand};
use crate::{extract, ones, three_product_form};

/// Encodes a pass, which must have passed [`Pass::check`], for states of `2^qubits` amplitudes. `outer`
/// gives conditions the index bits above those.
pub fn encode(config: &KernelConfig, pass: &Pass, qubits: u32, outer: u64) -> Launch {
    let is_varied = |op: &Op| matches!(op, Op::Turn { .. } | Op::Sum { .. });
    let is_batch = pass.members > 1 && !pass.coefficients.is_empty() || pass.ops.iter().any(is_varied);
    let kernel = if is_batch { KernelId::BatchTile } else { KernelId::Tile };
    let (records, consumed, columns) = Default::default();
    let mut encoder = Encoder {
        config,
        pass,
        tiles: pass.tiles(),
        outer,
        opcodes: opcodes(config, kernel),
        records,
        consumed,
        needs_fence: pass.load != pass.store,
        columns,
        is_shared_read: false,
        last_turn: 0,
    };
    pass.ops.iter().for_each(|op| encoder.op(op));
    encoder.total();
    encoder.records.push([encoder.opcodes.len() as u32, 0, 0, 0]);

    let mut arguments = encoder.header(qubits);
    let start = header::END + RECORD_BYTES * encoder.records.len() as u32;
    arguments.put_records(header::END, &encoder.records);
    arguments.put_u32(header::COEFFICIENTS, start);
    if is_batch {
        arguments.put_records(start, &encoder.places());
    } else {
        arguments.put_bytes(start, &encoder.coefficients());
    }
    let groups = [encoder.tiles.size(), pass.members as u64];
    Launch { kernel, groups, arguments: arguments.0, inputs: Vec::new(), output_bytes: 0 }
}

/// Coefficients that an instruction consumes.
enum Consumed {
    Plain(Coefficient, usize),
    Two([Coefficient; 2]),
    ThreeProduct(Coefficient),
    Mix { first: Coefficient, negated: bool },
    Mixes(Coefficient),
}

struct Encoder<'a> {
    config: &'a KernelConfig,
    pass: &'a Pass,
    tiles: Subcube,
    outer: u64,
    opcodes: Vec<Opcode>,
    records: Vec<[u32; 4]>,
    consumed: Vec<Consumed>,
    /// Whether a thread may store where another one has yet to load.
    needs_fence: bool,
    /// The probes whose sums wait in shared memory, and whether a thread may still be reading that.
    columns: Range<usize>,
    is_shared_read: bool,
    /// Its record.
    last_turn: usize,
}

impl Encoder<'_> {
    /// Where a position of the pass stands in the kernel's lists.
    fn entry(&self, position: usize) -> usize {
        let threads = self.pass.thread_bits() as usize;
        if position < threads { position } else { position - threads + self.config.thread_bits as usize }
    }

    fn header(&self, qubits: u32) -> Arguments {
        let bytes = u64::from(self.config.precision.amplitude_bytes());
        let mut arguments = Arguments::zeroed(self.config.argument_bytes);
        arguments.put_u64(header::ORIGIN, self.tiles.origin * bytes);
        arguments.put_u64(header::STATE_STRIDE, bytes << qubits);
        header::TILES.put(&mut arguments, self.tiles.free * bytes);
        for (list, order) in [(header::LOAD, &self.pass.load), (header::STORE, &self.pass.store)] {
            for (position, bit) in order.iter().enumerate() {
                arguments.put_u64(list + 8 * self.entry(position) as u32, bit.mask() * bytes);
            }
        }

        let present = self.pass.present();
        let tested = (0..).zip(&self.pass.load).filter(|(_, bit)| present.mask & bit.mask() != 0);
        let by_position = tested.fold(Pattern::default(), |all, (position, bit)| {
            all.and(position, present.value & bit.mask() != 0)
        });
        let thread_bits = self.pass.thread_bits();
        let threads = by_position.within((1 << thread_bits) - 1);
        let registers =
            Pattern { mask: by_position.mask >> thread_bits, value: by_position.value >> thread_bits };
        arguments.put_u32(header::PRESENT_REGISTERS, self.selection(registers));
        let surplus = self.config.threads() - (1 << thread_bits);
        arguments.put_real(header::ONE, self.config, 1.0);
        arguments.put_u32(
            header::MEMBER_BYTES,
            self.pass.coefficients_of(0).len() as u32 * 2 * self.config.real_bytes(),
        );
        arguments.put_u32(header::TILE_COUNT, self.tiles.size() as u32);
        arguments.put_u32(header::FENCE, self.needs_fence.into());
        arguments.put_u32(header::THREADS, 1 << thread_bits);
        arguments.put_u32(header::PRESENT_THREADS, threads.mask as u32 | surplus);
        arguments.put_u32(header::PRESENT_THREADS + 4, threads.value as u32);
        arguments
    }

    fn selection(&self, registers: Pattern) -> u32 {
        self.selecting(|register| registers.accepts(register))
    }

    fn selecting(&self, selects: impl Fn(u64) -> bool) -> u32 {
        (0..1 << self.pass.slots).map(|register| u32::from(selects(register)) << register).sum()
    }

    /// The mask and the value for the part of a condition that differs among the threads of this launch.
    fn varying(&self, when: Condition) -> [u32; 2] {
        let pack = |thread: u64, address| {
            (extract(address, self.tiles.free) << self.pass.thread_bits() | thread) as u32
        };
        [pack(when.thread.mask, when.address.mask), pack(when.thread.value, when.address.value)]
    }

    /// The kernel's form of a condition, or `None` if no thread of this launch meets it.
    fn condition(&self, when: Condition) -> Option<[u32; 2]> {
        when.address
            .within(!self.tiles.free)
            .accepts(self.tiles.origin | self.outer)
            .then(|| self.varying(when))
    }

    fn instruction(&mut self, opcode: Opcode, operand: u32, [mask, value]: [u32; 2]) {
        let number = self.opcodes.iter().position(|&known| known == opcode);
        self.records.push([number.expect("a checked pass has known opcodes") as u32, operand, mask, value]);
    }

    /// The mask whose bits a kernel counts for the parity of a condition, and that parity if there are none.
    fn parity(&self, when: Condition) -> (u32, bool) {
        (
            self.varying(when)[0],
            when.address.fails_oddly(self.tiles.origin | self.outer) != when.thread.fails_oddly(0),
        )
    }

    fn with_factor(&mut self, opcode: Opcode, selection: u32, factor: &Factor, second: Coefficient) {
        let (mut bits, mut by_bit, mut others) = (0, [factor.base; 32], Vec::new());
        for term in &self.pass.terms[factor.terms.clone()] {
            match self.condition(term.when) {
                Some([mask, value]) if mask.is_power_of_two() && mask & value & !bits != 0 => {
                    (bits, by_bit[mask.ilog2() as usize]) = (bits | mask, term.value);
                }
                condition => others.extend(condition.map(|condition| (condition, term.value))),
            }
        }
        self.instruction(opcode, selection, [bits, others.len() as u32]);
        self.consumed.push(Consumed::Two([factor.base, second]));
        let mut simple = ones(bits.into()).map(|bit| by_bit[bit as usize]);
        while let Some(term) = simple.next() {
            self.consumed.push(Consumed::Two([term, simple.next().unwrap_or(term)]));
        }
        for ([mask, value], term) in others {
            self.records.push([0, 0, mask, value]);
            self.consumed.push(Consumed::Plain(term, 1));
        }
    }

    fn op(&mut self, op: &Op) {
        match *op {
            Op::Rotate { slot, ref factor, tangent } => {
                self.with_factor(Opcode::Rotate(slot), 0, factor, tangent)
            }
            Op::Turn { slot, ref factor, shears } => {
                if self.columns.end < self.pass.probes.len() {
                    self.free_column();
                }
                self.last_turn = self.records.len();
                self.with_factor(Opcode::Turn(slot), 0, factor, shears);
            }
            Op::Sum { summand, ref probes } => self.sum(summand, probes.clone()),
            Op::LeanRotate { slot, signs, mix } => {
                let (mask, negated) = self.parity(signs);
                self.instruction(Opcode::LeanRotate(slot), negated.into(), [mask, 0]);
                self.consumed.push(Consumed::Mix { first: mix, negated });
            }
            Op::Scale { registers, ref factor } => {
                let compiled =
                    registers.value == registers.mask && matches!(registers.mask.count_ones(), 1 | 2);
                let opcode = if compiled { Opcode::ScaleOnes(registers.mask) } else { Opcode::ScaleSelected };
                self.with_factor(opcode, self.selection(registers), factor, factor.base);
            }
            Op::Parity { registers, when, factor } => {
                let (mask, odd) = self.parity(when);
                let selection = self.selecting(|register| registers.fails_oddly(register) != odd);
                self.instruction(Opcode::Parity, selection, [mask, 0]);
                self.consumed.push(Consumed::Plain(factor, 1));
            }
            Op::Flip { slot, registers, when } => {
                let Some(condition) = self.condition(when) else { return };
                let compiled = registers.value == registers.mask && registers.mask.count_ones() <= 1;
                let opcode = if compiled {
                    Opcode::FlipOnes(slot, registers.mask)
                } else {
                    Opcode::FlipSelected(slot)
                };
                self.instruction(opcode, self.selection(registers), condition);
            }
            Op::Matrix { slot, registers, when, matrix } => {
                let Some(condition) = self.condition(when) else { return };
                self.instruction(Opcode::Matrix(slot), self.selection(registers), condition);
                self.consumed.push(Consumed::Plain(matrix, 4));
            }
            Op::Dense { slots, matrix } => {
                self.instruction(Opcode::Dense(slots), 0, ALWAYS);
                self.consumed.push(Consumed::ThreeProduct(matrix));
            }
            Op::LeanDense { slots, mixes } => {
                self.instruction(Opcode::LeanDense(slots), 0, ALWAYS);
                self.consumed.push(Consumed::Mixes(mixes));
            }
            Op::Exchange { ref from } => self.exchange(from),
            Op::Shuffle { .. } => unreachable!("this kernel's shape has no lanes"),
        }
    }

    fn sum(&mut self, summand: Summand, mut probes: Range<usize>) {
        let (opcode, selection, negated) = match summand {
            Summand::Weight(Pattern { mask, value }) if mask == value && mask.count_ones() <= 2 => {
                (Opcode::WeighOnes(mask), 0, 0)
            }
            Summand::Weight(registers) => (Opcode::WeighSelected, self.selection(registers), 0),
            Summand::Signed(registers) => {
                let odd = self.parity(self.pass.probes[probes.start]).1;
                (
                    Opcode::WeighSelected,
                    u32::MAX,
                    self.selecting(|register| registers.fails_oddly(register) != odd),
                )
            }
            Summand::Current(_) => {
                self.records[self.last_turn][1] = self.next_column() + 1;
                return;
            }
        };
        while !probes.is_empty() {
            self.free_column();
            let count = probes.len().min(self.config.sum_columns() as usize - self.columns.len());
            self.instruction(opcode, selection, [negated, count as u32]);
            for &when in &self.pass.probes[probes.start..][..count] {
                let (signs, [mask, value]) = match summand {
                    Summand::Signed(_) => (self.parity(when).0, ALWAYS),
                    _ => (0, self.condition(when).unwrap_or(NEVER)),
                };
                let column = self.next_column();
                self.records.push([column, signs, mask, value]);
            }
            probes.start += count;
        }
    }

    fn free_column(&mut self) {
        if self.columns.len() == self.config.sum_columns() as usize {
            self.total();
        }
        if std::mem::take(&mut self.is_shared_read) {
            self.instruction(Opcode::Barrier, 0, ALWAYS);
        }
    }

    /// Where it is in shared memory.
    fn next_column(&mut self) -> u32 {
        self.columns.end += 1;
        (self.columns.len() as u32 - 1) * 2 * self.config.real_bytes() * self.config.threads()
    }

    /// Adds up the sums that wait.
    fn total(&mut self) {
        if !self.columns.is_empty() {
            let place = [self.columns.start, self.pass.probes.len()].map(|number| number as u32);
            self.instruction(Opcode::Total, self.columns.len() as u32, place);
            (self.columns.start, self.is_shared_read) = (self.columns.end, false);
        }
    }

    fn exchange(&mut self, from: &[u8]) {
        // One shuffle takes nearly as many instructions as a whole exchange, so two would not pay.
        let moved: Vec<u32> = (0..).zip(from).filter(|&(to, &from)| to != from.into()).map(|m| m.0).collect();
        let thread_bits = self.pass.thread_bits();
        if let [lane, slot] = moved[..]
            && lane < self.config.subgroup_bits.min(thread_bits)
            && slot >= thread_bits
        {
            return self.instruction(Opcode::Shuffle(Slot((slot - thread_bits) as u8)), 1 << lane, ALWAYS);
        }

        // Surplus threads stay where they are, in a part of shared memory of their own.
        let positions = (self.config.thread_bits + self.config.register_bits) as u8;
        let mut whole: Vec<u8> = (0..positions).collect();
        for (position, &source) in from.iter().enumerate() {
            whole[self.entry(position)] = self.entry(source.into()) as u8;
        }
        let bytes = self.config.precision.arithmetic().amplitude_bytes();
        let masks = swizzle(&whole, (BANK_ROW_BYTES / bytes).ilog2().min(self.config.thread_bits));
        let mut words: Vec<u32> = masks
            .iter()
            .zip(whole)
            .flat_map(|(&own, source)| [own * bytes, masks[usize::from(source)] * bytes])
            .collect();
        words.resize(words.len().next_multiple_of(4), 0);
        self.total();
        (self.needs_fence, self.is_shared_read) = (false, true);
        self.instruction(Opcode::Exchange, 0, ALWAYS);
        self.records.extend(words.as_chunks().0);
    }

    fn places(&self) -> Vec<[u32; 4]> {
        let place = |coefficient: Coefficient| coefficient.0 * 2 * self.config.real_bytes();
        let record = |consumed: &Consumed| match *consumed {
            Consumed::Two([first, second]) => [place(first), place(second), 0, 0],
            Consumed::Plain(first, _)
            | Consumed::ThreeProduct(first)
            | Consumed::Mix { first, .. }
            | Consumed::Mixes(first) => [place(first), 0, 0, 0],
        };
        self.consumed.iter().map(record).collect()
    }

    fn coefficients(&self) -> Vec<u8> {
        let (mut bytes, precision) = (Vec::new(), self.config.precision.arithmetic());
        let from = |first: Coefficient| &self.pass.coefficients[first.0 as usize..];
        for consumed in &self.consumed {
            match *consumed {
                Consumed::Plain(first, count) => {
                    precision.encode(from(first)[..count].iter().flat_map(|z| [z.re, z.im]), &mut bytes);
                }
                Consumed::Two(both) => {
                    precision.encode(
                        both.into_iter().flat_map(|one| [from(one)[0].re, from(one)[0].im]),
                        &mut bytes,
                    );
                }
                Consumed::Mix { first, negated } => {
                    let ([shear, x, y], sign) = (Mix::reals(from(first)), if negated { -1.0 } else { 1.0 });
                    precision.encode([shear, sign * x, sign * y, 0.0], &mut bytes);
                }
                Consumed::Mixes(first) => precision.encode(Mix::dense_reals(from(first)), &mut bytes),
                Consumed::ThreeProduct(first) => {
                    precision.encode(three_product_form(from(first)).into_iter().flatten(), &mut bytes);
                }
            }
            bytes.resize(bytes.len().next_multiple_of(RECORD_BYTES as usize), 0);
        }
        bytes
    }
}

/// The conditions that every thread meets, and that none does.
const ALWAYS: [u32; 2] = [0, 0];
const NEVER: [u32; 2] = [0, 1];

/// Shared memory serves this many bytes at once, if they fall in different banks.
const BANK_ROW_BYTES: u32 = 128;

/// For each position before an exchange, the mask that its bit XORs into a shared-memory index.
///
/// The lowest `bank_bits` positions number the threads that are served together, and the lowest
/// `bank_bits` index bits choose the bank. Those positions start with one bank bit each. A position that
/// the exchange moves among them also gets the bank bit of one that it moves away, so neither the write
/// nor the read has a conflict.
fn swizzle(from: &[u8], bank_bits: u32) -> Vec<u32> {
    let readers = &from[..bank_bits as usize];
    let arriving = readers.iter().filter(|&&position| u32::from(position) >= bank_bits);
    let leaving = (0..bank_bits as u8).filter(|position| !readers.contains(position));
    let mut masks: Vec<u32> = (0..from.len()).map(|position| 1 << position).collect();
    for (&arrives, leaves) in arriving.zip(leaving) {
        masks[usize::from(arrives)] |= 1 << leaves;
    }
    masks
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn an_exchange_uses_every_index_once_and_has_no_bank_conflict() {
        let distinct = |masks: &[u32], keep: u32| {
            let index = |n: u64| ones(n).fold(0, |index, bit| index ^ masks[bit as usize]) & keep;
            (0..1 << masks.len()).map(index).collect::<HashSet<_>>().len()
        };
        for (step, start) in (1..11).flat_map(|step| (0..11).map(move |start| (step, start))) {
            let from: Vec<u8> = (0..11).map(|position| (start + step * position) % 11).collect();
            let write = swizzle(&from, 4);
            let read: Vec<u32> = from.iter().map(|&position| write[usize::from(position)]).collect();
            assert_eq!(distinct(&write, (1 << 11) - 1), 1 << 11);
            assert_eq!((distinct(&write[..4], 15), distinct(&read[..4], 15)), (16, 16), "{from:?}");
        }
    }
}
