//! The columns of the gate table against each other, and against definitions that do not use them.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use ketmill_circuit::{Circuit, Complex64, Gate, GateOp, Primitive, Qubit, StandardGate};

use crate::check::{assert_close, assert_same_unitary, parse};
use crate::simulator::{apply, identity, unitary};

const ANGLES: [[f64; 4]; 3] = [[0.7, -1.9, 2.6, 0.4], [PI, PI / 2.0, -PI, 0.0], [0.0, 7.5, 1e-9, -4.0]];

/// Every row at several angles, with its width.
fn rows() -> impl Iterator<Item = (String, Gate, usize)> {
    StandardGate::ALL.iter().flat_map(|&row| {
        ANGLES.iter().take(if row.num_angles() == 0 { 1 } else { ANGLES.len() }).map(move |angles| {
            let angles = &angles[..row.num_angles()];
            (format!("{}{angles:?}", row.name()), Gate::standard(row, angles), row.num_qubits())
        })
    })
}

fn product(gates: impl IntoIterator<Item = Gate>, qubits: usize) -> Vec<Complex64> {
    let mut circuit = Circuit::new(qubits);
    for gate in gates {
        circuit.gate(gate, 0..qubits);
    }
    unitary(&circuit)
}

fn lowered(gate: &GateOp, qubits: usize) -> Vec<Complex64> {
    let mut columns = identity(qubits);
    gate.lower(&mut |primitive, controls| {
        let (matrix, targets) = match primitive {
            Primitive::Phase(factor) => (vec![factor], vec![]),
            Primitive::One { target, matrix } => (matrix.into(), vec![target]),
            Primitive::Swap(a, b) => {
                ((0..16).map(|i| f64::from([0, 6, 9, 15].contains(&i)).into()).collect(), vec![a, b])
            }
            Primitive::Diagonal { targets, entries } => {
                let factors = entries.iter().cycle();
                (identity(targets.len()).iter().zip(factors).map(|(a, b)| a * b).collect(), targets.into())
            }
            Primitive::Unitary { targets, matrix } => (matrix.into(), targets.into()),
            Primitive::Arithmetic { targets, .. } => (gate.matrix(), targets.into()),
        };
        apply(&mut columns, &matrix, &targets, controls);
    });
    columns
}

#[test]
fn every_row_is_unitary_and_its_inverse_is_its_adjoint() {
    for (name, gate, qubits) in rows() {
        let (matrix, size) = (product([gate.clone()], qubits), 1 << qubits);
        let adjoint: Vec<_> = (0..size * size).map(|i| matrix[i % size * size + i / size].conj()).collect();
        assert_close(&product([gate.clone().inverse()], qubits), &adjoint, &name);
        assert_close(&product([gate.clone(), gate.inverse()], qubits), &identity(qubits), &name);
    }
}

#[test]
fn powers_of_every_row_agree_with_repetition() {
    for (name, gate, qubits) in rows() {
        let repeated = |gate: Gate, times| product(vec![gate; times], qubits);
        for times in [0, 2, 3, 70] {
            assert_close(&repeated(gate.clone().pow(times as f64), 1), &repeated(gate.clone(), times), &name);
        }
        assert_close(&repeated(gate.clone().pow(-2.0), 1), &repeated(gate.clone().inverse(), 2), &name);
        assert_close(&repeated(gate.clone().pow(1.0 / 3.0), 3), &repeated(gate, 1), &name);
    }
}

#[test]
fn primitives_make_the_same_operator_as_the_matrix() {
    let others = [
        ("a Fourier transform", Gate::qft(3), 3),
        ("a Pauli rotation", Gate::pauli_rotation(0.8, "XIYZ"), 4),
        ("a root of one", Gate::pauli_rotation(5.0, "YY").pow(0.3), 2),
        ("one of identities", Gate::pauli_rotation(0.8, "II"), 2),
        ("a diagonal", Gate::diagonal([0.1, 0.2, 0.3, 0.5].map(Complex64::cis)), 2),
    ];
    for (name, gate, width) in rows().chain(others.map(|(name, gate, width)| (name.into(), gate, width))) {
        for (gate, width) in [(gate.clone(), width), (gate.inverse().controlled_on([false]), width + 1)] {
            let placed = gate.on(&Vec::from_iter((0..width as u32).rev().map(Qubit))).unwrap();
            let mut expected = identity(width);
            apply(&mut expected, &placed.matrix(), placed.targets(), placed.controls());
            assert_close(&lowered(&placed, width), &expected, &name);
        }
    }
}

#[test]
fn every_name_and_alias_reads_as_its_row_in_version_2() {
    for &row in StandardGate::ALL {
        let (angles, width) = (&ANGLES[0][..row.num_angles()], row.num_qubits());
        let written = angles.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
        let qubits = (0..width).map(|i| format!("q[{i}]")).collect::<Vec<_>>().join(",");
        for name in row.aliases().iter().chain([&row.name()]) {
            assert_eq!(StandardGate::from_name(name), Some(row));
            let circuit = parse(&format!("OPENQASM 2.0; qreg q[{width}]; {name}({written}) {qubits};"));
            assert_close(&unitary(&circuit), &product([Gate::standard(row, angles)], width), name);
        }
    }
}

#[test]
fn the_generators_have_their_textbook_matrices() {
    let (o, l, r) = (Complex64::ZERO, Complex64::ONE, Complex64::from(FRAC_1_SQRT_2));
    assert_close(&product([Gate::h()], 1), &[r, r, r, -r], "h");
    assert_close(&product([Gate::p(0.3)], 1), &[l, o, o, Complex64::cis(0.3)], "p");
    assert_close(&product([Gate::gphase(0.3)], 0), &[Complex64::cis(0.3)], "gphase");
    assert_close(&product([Gate::cx()], 2), &[l, o, o, o, o, o, o, l, o, o, l, o, o, l, o, o], "cx");
}

/// Each definition uses only the generators and the rows before it.
#[test]
fn every_row_equals_its_definition() {
    let definitions = [
        ("id a;", ""),
        ("u0(3) a;", ""),
        ("z a;", "p(pi) a;"),
        ("s a;", "p(pi/2) a;"),
        ("sdg a;", "p(-pi/2) a;"),
        ("t a;", "p(pi/4) a;"),
        ("tdg a;", "p(-pi/4) a;"),
        ("x a;", "h a; z a; h a;"),
        ("y a;", "sdg a; x a; s a;"),
        ("sx a;", "h a; s a; h a;"),
        ("sxdg a;", "h a; sdg a; h a;"),
        ("rz(.7) a;", "p(.7) a; gphase(-.35);"),
        ("rx(.7) a;", "h a; rz(.7) a; h a;"),
        ("ry(.7) a;", "sdg a; rx(.7) a; s a;"),
        ("r(.7, .2) a;", "rz(-.2) a; rx(.7) a; rz(.2) a;"),
        ("u(.7, .2, .9) a;", "p(.9) a; ry(.7) a; p(.2) a;"),
        ("U(.7, .2, .9) a;", "u(.7, .2, .9) a; gphase(.35);"),
        ("u3(.7, .2, .9) a;", "rz(.9) a; ry(.7) a; rz(.2) a;"),
        ("u2(.2, .9) a;", "u3(pi/2, .2, .9) a;"),
        ("cy a, b;", "ctrl @ y a, b;"),
        ("cz a, b;", "h b; cx a, b; h b;"),
        ("ch a, b;", "ctrl @ h a, b;"),
        ("cs a, b;", "ctrl @ s a, b;"),
        ("csdg a, b;", "ctrl @ sdg a, b;"),
        ("csx a, b;", "ctrl @ sx a, b;"),
        ("crx(.7) a, b;", "ctrl @ rx(.7) a, b;"),
        ("cry(.7) a, b;", "ctrl @ ry(.7) a, b;"),
        ("crz(.7) a, b;", "rz(.35) b; cx a, b; rz(-.35) b; cx a, b;"),
        ("cp(.7) a, b;", "crz(.7) a, b; p(.35) a;"),
        ("cu3(.7, .2, .9) a, b;", "ctrl @ u(.7, .2, .9) a, b;"),
        ("cu(.7, .2, .9, .4) a, b;", "cu3(.7, .2, .9) a, b; p(.4) a;"),
        ("swap a, b;", "cx a, b; cx b, a; cx a, b;"),
        ("iswap a, b;", "swap a, b; s a; s b; cz a, b;"),
        ("dcx a, b;", "cx a, b; cx b, a;"),
        ("rzz(.7) a, b;", "cx a, b; rz(.7) b; cx a, b;"),
        ("rzx(.7) a, b;", "h b; rzz(.7) a, b; h b;"),
        ("rxx(.7) a, b;", "h a; rzx(.7) a, b; h a;"),
        ("ryy(.7) a, b;", "sdg a; sdg b; rxx(.7) a, b; s a; s b;"),
        ("ecr a, b;", "rzx(pi/2) a, b; x a;"),
        ("xx_plus_yy(.8, .2) a, b;", "rz(.2) a; rxx(.4) a, b; ryy(.4) a, b; rz(-.2) a;"),
        ("xx_minus_yy(.8, .2) a, b;", "rz(-.2) b; rxx(.4) a, b; ryy(-.4) a, b; rz(.2) b;"),
        ("fsim(.7, .2) a, b;", "rxx(.7) a, b; ryy(.7) a, b; cp(-.2) a, b;"),
        ("ccx a, b, c;", "ctrl @ cx a, b, c;"),
        ("ccz a, b, c;", "h c; ccx a, b, c; h c;"),
        ("cswap a, b, c;", "cx c, b; ccx a, b, c; cx c, b;"),
        ("rccx a, b, c;", "h c; t c; cx b, c; tdg c; cx a, c; t c; cx b, c; tdg c; h c;"),
        ("c3x a, b, c, d;", "ctrl @ ccx a, b, c, d;"),
        ("c3sqrtx a, b, c, d;", "ctrl(3) @ sx a, b, c, d;"),
        ("rc3x a, b, c, d;", "ctrl @ rccx a, b, c, d; cs a, b;"),
        ("c4x a, b, c, d, e;", "ctrl(4) @ x a, b, c, d, e;"),
    ];
    let on_five = |gates| unitary(&parse(&format!("qubit c; qubit a; qubit e; qubit b; qubit d; {gates}")));
    for (gate, definition) in definitions {
        assert_close(&on_five(gate), &on_five(definition), gate);
    }
    // The generators are checked above, and version 3 spells three rows in its own way.
    let elsewhere = ["h", "p", "gphase", "cx", "u_oq3", "u2_oq3", "u3_oq3"];
    for name in StandardGate::ALL.iter().map(|row| row.name()).filter(|name| !elsewhere.contains(name)) {
        let is_defined = definitions.iter().any(|(gate, _)| gate.split([' ', '(']).next() == Some(name));
        assert!(is_defined, "`{name}` needs a definition here");
    }
    assert_close(&product([Gate::u2(0.2, 0.9)], 1), &product([Gate::u(PI / 2.0, 0.2, 0.9)], 1), "u2");
}

#[test]
fn roots_take_the_principal_branch() {
    assert_same_unitary("pow(0.5) @ x q[0];", "sx q[0];");
    assert_same_unitary("pow(0.5) @ p(-pi) q[0];", "s q[0];");
    assert_same_unitary("pow(0.5) @ p(3 * pi / 2) q[0];", "tdg q[0];");
}
