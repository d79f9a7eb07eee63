//! What each instruction of the tile kernel does.
//!
//! Every instruction is unrolled for constant register numbers, and writes a register only after the last
//! use of its old value. If just one does not, compilers that are built on LLVM keep two sets of registers,
//! and copy between them in every instruction.

use std::array::from_fn;

use super::{Interpreter, assign};
use crate::gpu::amplitudes::Complex;
use crate::gpu::builder::{Real, Value};
use crate::gpu::ir::RECORD_BYTES;
use crate::gpu::layout::{CONDITION, Opcode, header};
use crate::{Mix, Slot, subsets};

fn times<'b>([a, b]: Complex<'b>, [c, d]: Complex<'b>) -> Complex<'b> {
    let (real, imaginary) = (-b * d, a * d);
    [a.mul_add(c, real), b.mul_add(c, imaginary)]
}

/// See [`Mix`].
fn mix<'b>(a: Complex<'b>, b: Complex<'b>, [shear, x, y]: [Value<'b, Real>; 3]) {
    let sheared = [(-shear).mul_add(b[1], b[0]), shear.mul_add(b[0], b[1])];
    for part in 0..2 {
        b[part].set(y.mul_add(sheared[part], a[part]));
        a[part].set(x.mul_add(sheared[part], a[part]));
    }
}

impl<'b> Interpreter<'b> {
    pub(super) fn execute(&self, cases: &[Opcode], case: Value<'b, u32>, operand: Value<'b, u32>) {
        let [re, im, tangent, sine] = [(); 4].map(|()| self.b.constant::<Real>(0.0));
        if let with_factor @ 1.. = cases.partition_point(Opcode::has_factor) as u32 {
            self.b.when_uniform(case.below(with_factor), || self.next_factor([re, im], [tangent, sine]));
        }
        self.b.switch(case, cases, |case| match *case {
            Opcode::Rotate(slot) => self.rotate(slot, [re, im], tangent),
            Opcode::Turn(slot) => {
                self.turn(slot, [re, im], [tangent, sine]);
                self.b.when_uniform(operand.differs(0), || self.leave(operand - 1, self.current(slot)));
            }
            Opcode::ScaleOnes(ones) => self.scale_ones(ones, [re, im]),
            Opcode::ScaleSelected => self.scale_selected(operand, [re, im]),
            Opcode::LeanRotate(slot) => self.lean_rotate(slot, operand),
            Opcode::Parity => self.parity(operand),
            Opcode::FlipOnes(slot, ones) => self.flip_ones(slot, ones),
            Opcode::FlipSelected(slot) => self.flip_selected(slot, operand),
            Opcode::Matrix(slot) => self.matrix(slot, operand),
            Opcode::Dense(slots) => self.dense(slots),
            Opcode::LeanDense(slots) => self.lean_dense(slots),
            Opcode::WeighOnes(ones) => self.probe(self.weight_of_ones(ones)),
            Opcode::WeighSelected => self.probe(self.weight_of_selected(operand)),
            Opcode::Exchange => self.exchange(),
            Opcode::Barrier => self.b.barrier(),
            Opcode::Total => self.total(operand),
            Opcode::Shuffle(slot) => self.shuffle(slot, operand),
        });
    }

    /// Sets the factor, and the coefficient that comes with its base.
    fn next_factor(&self, factor: Complex<'b>, companion: Complex<'b>) {
        let (b, [base, second]) = (self.b, self.next_two());
        let [simple, others] = self.words(CONDITION);
        assign(factor, base);
        assign(companion, second);
        let include = |applies, term| b.when(applies, || assign(factor, times(factor, term)));
        let two_simple = || {
            for term in self.next_two() {
                let rest = simple & (simple - 1);
                include((self.position & (simple ^ rest)).differs(0), term);
                simple.set(rest);
            }
        };
        let another = || {
            self.advance(1);
            include(self.condition(), self.next_coefficients::<1>()[0]);
            others.set(others - 1);
        };
        b.when_uniform((simple | others).differs(0), || {
            b.repeat(|| simple.differs(0), two_simple);
            b.repeat(|| others.differs(0), another);
        });
    }

    /// Whether the thread's position has an odd number of the bits in the condition's mask.
    fn is_odd(&self) -> Value<'b, bool> {
        let [mask] = self.words(CONDITION);
        (self.position & mask).count_ones().has_bit(0)
    }

    /// The numbers of the registers that have none of the bits in `slots`.
    pub(super) fn without(&self, slots: u64) -> impl Iterator<Item = usize> {
        subsets((self.registers.len() as u64 - 1) & !slots).map(|number| number as usize)
    }

    pub(super) fn pairs(&self, slot: Slot) -> impl Iterator<Item = (u32, Complex<'b>, Complex<'b>)> {
        let partner = slot.mask() as usize;
        self.without(slot.mask()).map(move |n| (n as u32, self.registers[n], self.registers[n | partner]))
    }

    /// Each four registers that differ only in two slots, in ascending order.
    fn quads(&self, [low, high]: [Slot; 2]) -> impl Iterator<Item = Vec<Complex<'b>>> {
        let both = low.mask() | high.mask();
        self.without(both).map(move |n| subsets(both).map(|bits| self.registers[n | bits as usize]).collect())
    }

    fn rotate(&self, slot: Slot, factor: Complex<'b>, tangent: Value<'b, Real>) {
        for (_, zero, one) in self.pairs(slot) {
            let turned = times(one, factor);
            for part in 0..2 {
                one[part].set(tangent.mul_add(zero[part], turned[part]));
                zero[part].set((-tangent).mul_add(turned[part], zero[part]));
            }
        }
    }

    fn turn(&self, slot: Slot, factor: Complex<'b>, [tangent, sine]: Complex<'b>) {
        for (_, zero, one) in self.pairs(slot) {
            let turned = times(one, factor);
            for part in 0..2 {
                zero[part].set((-tangent).mul_add(turned[part], zero[part]));
                one[part].set(sine.mul_add(zero[part], turned[part]));
                zero[part].set((-tangent).mul_add(one[part], zero[part]));
            }
        }
    }

    /// In a batch, the operand negates in every thread.
    fn lean_rotate(&self, slot: Slot, operand: Value<'b, u32>) {
        let (negated, [shear, x, y]) = if self.batch.is_some() {
            let ([mask], [[x, shear], [y, _]]) = (self.words(CONDITION), self.next_coefficients());
            (((self.position & mask).count_ones() + operand).has_bit(0), [shear, x, y])
        } else {
            let (negated, [[shear, x], [y, _]]) = (self.is_odd(), self.next_coefficients());
            (negated, [shear, x, y])
        };
        let [x, y] = [x, y].map(|weight| (-weight).if_else(negated, weight));
        self.pairs(slot).for_each(|(_, zero, one)| mix(zero, one, [shear, x, y]));
    }

    fn scale_ones(&self, ones: u64, factor: Complex<'b>) {
        for register in self.without(ones).map(|number| self.registers[number | ones as usize]) {
            assign(register, times(register, factor));
        }
    }

    fn scale_selected(&self, selection: Value<'b, u32>, factor: Complex<'b>) {
        for (number, &register) in (0..).zip(&self.registers) {
            self.b.when_uniform(selection.has_bit(number), || assign(register, times(register, factor)));
        }
    }

    /// Branches on the parity would make compilers doubt that the threads ever meet again.
    fn parity(&self, selection: Value<'b, u32>) {
        let [[re, im]] = self.next_coefficients();
        let selection = (selection ^ u32::MAX).if_else(self.is_odd(), selection);
        for (number, &register) in (0..).zip(&self.registers) {
            let selected = selection.has_bit(number);
            assign(register, times(register, [re.if_else(selected, 1.0), im.or_zero(selected)]));
        }
    }

    /// Plain copies would be optimised away, and run at half the rate of products.
    fn copy(&self, from: Complex<'b>) -> Complex<'b> {
        let unit = self.b.argument::<Real>(header::ONE);
        from.map(|part| part * unit)
    }

    fn flip_ones(&self, slot: Slot, ones: u64) {
        self.b.when(self.condition(), || {
            for (_, zero, one) in self.pairs(slot).filter(|pair| u64::from(pair.0) & ones == ones) {
                let kept = self.copy(zero);
                assign(zero, self.copy(one));
                assign(one, self.copy(kept));
            }
        });
    }

    fn flip_selected(&self, slot: Slot, selection: Value<'b, u32>) {
        self.b.when(self.condition(), || {
            for (number, zero, one) in self.pairs(slot) {
                let (selected, kept) = (selection.has_bit(number), self.copy(zero));
                assign(zero, from_fn(|part| one[part].if_else(selected, zero[part])));
                assign(one, from_fn(|part| kept[part].if_else(selected, one[part])));
            }
        });
    }

    fn matrix(&self, slot: Slot, selection: Value<'b, u32>) {
        let (applies, [m00, m01, m10, m11]) = (self.condition(), self.next_coefficients());
        self.b.when(applies, || {
            for (number, zero, one) in self.pairs(slot) {
                self.b.when(selection.has_bit(number), || {
                    // Everything but the real diagonal entry, which then updates each register in place.
                    let rest = |own: Complex<'b>, diagonal: Complex<'b>, other, entry| {
                        let [re, im] = times(other, entry);
                        [(-own[1]).mul_add(diagonal[1], re), own[0].mul_add(diagonal[1], im)]
                    };
                    let rows =
                        [(zero, m00, rest(zero, m00, one, m01)), (one, m11, rest(one, m11, zero, m10))];
                    for (own, diagonal, rest) in rows {
                        assign(own, from_fn(|part| own[part].mul_add(diagonal[0], rest[part])));
                    }
                });
            }
        });
    }

    /// See [`three_product_form`](crate::three_product_form).
    fn dense(&self, slots: [Slot; 2]) {
        let reals: Vec<_> = if self.batch.is_some() {
            let m = self.next_coefficients::<16>();
            [m.map(|[_, im]| im), m.map(|[re, im]| re + im), m.map(|[re, im]| re - im)].concat()
        } else {
            self.next_coefficients::<24>().concat()
        };
        let entry = |matrix: usize, row: usize, column: usize| reals[16 * matrix + 4 * row + column];
        for x in self.quads(slots) {
            let sums: [_; 4] = from_fn(|column| x[column][0] + x[column][1]);
            let shared: [_; 4] = from_fn(|row| {
                (1..4).fold(entry(0, row, 0) * sums[0], |sum, column| {
                    entry(0, row, column).mul_add(sums[column], sum)
                })
            });
            for (part, matrix) in [(0, 1), (1, 2)] {
                // As in `matrix`, the diagonal comes last.
                let rest: [_; 4] = from_fn(|row| {
                    let start = if part == 0 { -shared[row] } else { shared[row] };
                    let others = (0..4).filter(|&column| column != row);
                    others.fold(start, |sum, column| entry(matrix, row, column).mul_add(x[column][part], sum))
                });
                (0..4).for_each(|row| {
                    x[row][part].set(entry(matrix, row, row).mul_add(x[row][part], rest[row]))
                });
            }
        }
    }

    fn lean_dense(&self, slots: [Slot; 2]) {
        let reals: Vec<_> = if self.batch.is_some() {
            let all = self.next_coefficients::<13>();
            all.as_chunks().0.iter().flat_map(|&[[x, shear], [y, _]]| [shear, x, y]).chain(all[12]).collect()
        } else {
            self.next_coefficients::<10>().concat()
        };
        for x in self.quads(slots) {
            for ([a, b], &reals) in Mix::DENSE_PAIRS.into_iter().zip(reals.as_chunks().0) {
                mix(x[a], x[b], reals);
            }
            assign(x[3], times(x[3], [reals[18], reals[19]]));
        }
    }

    fn exchange(&self) {
        let (b, shared) = (self.b, self.shared);
        let mask = |side: u32| {
            move |entry: u32| b.arguments::<u32, 1>(self.cursor, RECORD_BYTES + 8 * entry + 4 * side)[0]
        };
        // Other threads may still be reading the last exchange.
        b.barrier();
        self.each_address(b.constant(0), mask(0), |_, register, address| shared.store(address, register));
        b.barrier();
        self.each_address(b.constant(0), mask(1), |_, register, address| {
            assign(register, shared.load(address, 0))
        });
        self.advance((8 * (b.config.thread_bits + b.config.register_bits)).div_ceil(RECORD_BYTES));
    }

    /// Each thread keeps the half of its registers in which the slot equals its own bit, and trades the other.
    fn shuffle(&self, slot: Slot, lane: Value<'b, u32>) {
        let upper = (self.thread & lane).differs(0);
        for (_, zero, one) in self.pairs(slot) {
            for (zero, one) in zero.into_iter().zip(one) {
                let received = zero.if_else(upper, one).shuffled(lane);
                zero.set(received.if_else(upper, zero));
                one.set(one.if_else(upper, received));
            }
        }
    }
}
