//! Arithmetic and the composite gates, against their formulas.

use std::f64::consts::TAU;

use ketmill_circuit::{Circuit, Complex64, Gate, GateOp, Primitive, Qubit};

use crate::check::assert_close;
use crate::simulator::{apply, identity, unitary};

fn placed(gate: Gate, qubits: usize) -> GateOp {
    gate.on(&Vec::from_iter((0..qubits as u32).map(Qubit))).unwrap()
}

/// What numbers of some widths become, and whether the sign flips.
fn image<const N: usize>(gate: &Gate, widths: [usize; N], numbers: [u128; N]) -> ([u128; N], bool) {
    let bits_of = |(width, number): (usize, u128)| (0..width).map(move |bit| number >> bit & 1 == 1);
    let (mut bits, mut is_negated) =
        (Vec::from_iter(widths.into_iter().zip(numbers).flat_map(bits_of)), false);
    placed(gate.clone(), bits.len()).lower(&mut |primitive, _| match primitive {
        Primitive::Arithmetic { arithmetic, .. } => is_negated = arithmetic.apply(&mut bits),
        _ => panic!("{primitive:?} is not native"),
    });
    let mut rest = &bits[..];
    (
        widths.map(|width| {
            rest.split_off(..width).unwrap().iter().rfold(0, |all, &bit| all << 1 | u128::from(bit))
        }),
        is_negated,
    )
}

/// On every basis state, and for some powers.
#[track_caller]
fn assert_computes<const N: usize>(gate: Gate, widths: [usize; N], formula: impl Fn([u128; N]) -> [u128; N]) {
    for mut index in 0..1u128 << widths.iter().sum::<usize>() {
        let numbers = widths.map(|width| {
            let number = index % (1 << width);
            index >>= width;
            number
        });
        let mut expected = numbers;
        for power in 0..4 {
            assert_eq!(
                image(&gate.clone().pow(power.into()), widths, numbers),
                (expected, false),
                "{numbers:?}^{power}"
            );
            assert_eq!(image(&gate.clone().pow((-power).into()), widths, expected).0, numbers);
            expected = formula(expected);
        }
    }
}

#[test]
fn each_gate_of_arithmetic_computes_its_formula() {
    let below = |y: u128, modulus, image: u128| if y < modulus { image % modulus } else { y };
    assert_computes(Gate::add(4, 27), [4], |[y]| [(y + 27) % 16]);
    assert_computes(Gate::subtract(4, 3), [4], |[y]| [(y + 13) % 16]);
    assert_computes(Gate::add_register(4, 3), [4, 3], |[x, y]| [x, (x + y) % 8]);
    assert_computes(Gate::subtract_register(2, 4), [2, 4], |[x, y]| [x, (16 + y - x) % 16]);
    assert_computes(Gate::add_with_carry(3, 7), [1, 3, 1], |[c, y, out]| {
        [c, (y + 7 + c) % 8, out ^ ((y + 7 + c) / 8)]
    });
    assert_computes(Gate::add_register_with_carry(3), [1, 3, 3, 1], |[c, x, y, out]| {
        [c, x, (x + y + c) % 8, out ^ ((x + y + c) / 8)]
    });
    assert_computes(Gate::multiply(5, 43), [5], |[y]| [y * 43 % 32]);
    assert_computes(Gate::multiply_registers(2, 3, 4), [2, 3, 4], |[a, b, y]| [a, b, (y + a * b) % 16]);
    assert_computes(Gate::modular_add(4, 20, 13), [4], |[y]| [below(y, 13, y + 20)]);
    assert_computes(Gate::modular_add_register(4, 3, 5), [4, 3], |[x, y]| [x, below(y, 5, x + y)]);
    assert_computes(Gate::modular_multiply(5, 10, 21), [5], |[y]| [below(y, 21, 10 * y)]);
    assert_computes(Gate::modular_power(4, 4, 7, 15), [4, 4], |[x, y]| [x, y ^ (7u128.pow(x as u32) % 15)]);
    assert_computes(Gate::less_than(3, 5), [3, 1], |[y, flag]| [y, flag ^ u128::from(y < 5)]);
    assert_computes(Gate::greater_than_register(3, 2), [3, 2, 1], |[x, y, flag]| {
        [x, y, flag ^ u128::from(x > y)]
    });
    assert_computes(Gate::lookup([5, 0, 7, 2], 3), [2, 3], |[x, y]| [x, y ^ [5, 0, 7, 2][x as usize]]);
    assert_computes(Gate::permutation([3, 0, 2, 1, 5, 4, 7, 6]), [3], |[y]| {
        [[3, 0, 2, 1, 5, 4, 7, 6][y as usize]]
    });
    for (x, y) in (0..8).flat_map(|x| (0..8).map(move |y| (x, y))) {
        assert_eq!(image(&Gate::phase_flip_if_less(3, x as u64), [3], [y]), ([y], y < x));
        assert_eq!(image(&Gate::phase_flip_if_greater_register(3, 3), [3, 3], [x, y]), ([x, y], x > y));
    }
}

#[test]
fn numbers_of_64_bits_do_not_overflow() {
    let (most, prime) = (u128::from(u64::MAX), u64::MAX - 58);
    let carried = Gate::add_register_with_carry(64);
    assert_eq!(image(&carried, [1, 64, 64, 1], [1, most, most, 0]).0, [1, most, most, 1]);
    assert_eq!(image(&carried.inverse(), [1, 64, 64, 1], [1, most, 0, 0]).0, [1, most, 0, 1]);
    assert_eq!(image(&Gate::multiply_registers(64, 64, 64), [64; 3], [most, most, 4]).0[2], 5);
    assert_eq!(image(&Gate::modular_multiply(64, prime - 1, prime), [64], [u128::from(prime) - 2]).0, [2]);
    assert_eq!(image(&Gate::modular_power(64, 64, 3, prime), [64; 2], [u128::from(prime) - 1, 0]).0[1], 1);
    assert_eq!(image(&Gate::modular_add(64, prime - 1, prime).pow(2f64.powi(40)), [64], [1 << 40]).0, [0]);
}

#[test]
fn bad_arguments_are_refused_by_their_cause() {
    let one = Complex64::ONE;
    for (gate, cause) in [
        (Gate::add(0, 1), "from 1 to 64 qubits, not 0"),
        (Gate::add_register(usize::MAX, 3), "from 1 to 64 qubits"),
        (Gate::add_with_carry(3, 8), "8 does not fit in 3 qubits"),
        (Gate::multiply(4, 6), "shares a divisor with the modulus 16"),
        (Gate::modular_multiply(4, 5, 15), "shares a divisor with the modulus 15"),
        (Gate::modular_add(4, 1, 0), "must be from 1 to 2^4, not 0"),
        (Gate::modular_power(3, 4, 2, 17), "must be from 1 to 2^4, not 17"),
        (Gate::lookup([1, 2, 3], 4), "2^n entries"),
        (Gate::lookup([1, 16], 4), "16 does not fit in 4 qubits"),
        (Gate::permutation([0, 1, 1, 3]), "it has 1 twice"),
        (Gate::permutation([0, 2]), "it has 2 among 2 entries"),
        (Gate::add(40, 1).pow(0.5), "past the limit of 8"),
        (Gate::qft(40).pow(2.0), "past the limit of 8"),
        (Gate::qft(5000), "past the limit of 4096"),
        (Gate::multiplexed([[one; 4]; 2]), "not unitary"),
        (Gate::prepare([one; 3]), "2^n amplitudes, not 3"),
        (Gate::prepare([one, one * f64::NAN]), "the norm NaN"),
    ] {
        let message = gate.on(&[]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

fn matrix(gate: Gate, qubits: usize) -> Vec<Complex64> {
    placed(gate, qubits).matrix()
}

#[test]
fn the_fourier_transform_has_its_matrix() {
    for qubits in 0..6 {
        let size = 1 << qubits;
        let entry = |i: usize| {
            Complex64::cis(TAU * (i / size * (i % size) % size) as f64 / size as f64) / (size as f64).sqrt()
        };
        let expected = Vec::from_iter((0..size * size).map(entry));
        assert_close(&matrix(Gate::qft(qubits), qubits), &expected, "forward");
        assert_close(
            &matrix(Gate::inverse_qft(qubits), qubits),
            &Vec::from_iter(expected.iter().map(|z| z.conj())),
            "back",
        );
    }
}

#[test]
fn a_multiplexer_applies_the_matrix_that_its_first_qubits_select() {
    let turns = [0.3, 1.1, -2.0, 0.0].map(|angle| Gate::u(angle, 0.2, angle));
    let matrices = turns.clone().map(|gate| matrix(gate, 1).try_into().unwrap());
    let mut parts = Circuit::new(3);
    for (number, gate) in turns.into_iter().enumerate() {
        parts.gate(gate.controlled_on([number & 1 == 1, number & 2 == 2]), 0..3);
    }
    assert_close(
        &unitary(Circuit::new(3).gate(Gate::multiplexed(matrices), 0..3)),
        &unitary(&parts),
        "multiplexed",
    );
}

#[test]
fn a_preparation_takes_zeros_to_its_state() {
    let (o, i) = (Complex64::ZERO, Complex64::I);
    for state in [
        vec![i],
        vec![-i * i, o],
        vec![i * i, o],
        vec![o, o, 0.6 * i, 0.8 * i * i],
        vec![0.5 * i, o, o, o, o, -0.5 * i, 0.5.into(), 0.5 * i],
    ] {
        let column = Vec::from_iter(
            matrix(Gate::prepare(&state), state.len().ilog2() as usize).into_iter().step_by(state.len()),
        );
        assert_close(&column, &state, "prepared");
    }
}

#[test]
fn undoing_every_primitive_undoes_the_gate() {
    for gate in [
        Gate::pauli_rotation(0.4, "XYZ"),
        Gate::iswap().controlled(1),
        Gate::qft(3),
        Gate::fsim(0.1, 0.2).controlled(1),
        Gate::add(3, 3),
    ] {
        let (gate, mut columns) = (placed(gate, 3), identity(3));
        for gate in [gate.clone()].into_iter().chain(gate.undoing(usize::MAX)) {
            apply(&mut columns, &gate.matrix(), gate.targets(), gate.controls());
        }
        assert_close(&columns, &identity(3), "undone");
        assert_eq!([0, 1].map(|count| gate.undoing(count).len()), [0, 1]);
    }
}
