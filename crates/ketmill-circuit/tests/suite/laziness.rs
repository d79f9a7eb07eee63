//! A measurement stays undecided until something reads it.

use ketmill_circuit::{Outcome, Step, Ticket};

use crate::check::parse;

/// The tickets that the program asks for, and its outputs. A ticket is the number of its qubit.
fn run(statements: &str) -> (Vec<u32>, Vec<Outcome>) {
    let circuit = parse(&format!("qubit[3] q; {statements}"));
    let (mut machine, mut needed) = (circuit.start().unwrap(), Vec::new());
    loop {
        match machine.step().unwrap() {
            Step::Measure(qubit) => machine.record(Outcome::Later(Ticket(qubit.0))),
            Step::Need(ticket) => {
                needed.push(ticket.0);
                machine.resolve(ticket, true);
            }
            Step::Noise(_) => unreachable!("these circuits have none"),
            Step::Done => return (needed, machine.outputs()),
            Step::Gate(_) | Step::Reset(_) => {}
        }
    }
}

#[test]
fn copies_carry_tickets_without_deciding_them() {
    let reversed = [2, 1, 0].map(|ticket| Outcome::Later(Ticket(ticket)));
    for copy in [
        "c = m[2:-1:0];",
        "for int i in [0:2] c[i] = m[2 - i];",
        "c = m[2] ++ m[1] ++ m[0];",
        "let r = c[{2, 1, 0}]; r = bit[3](m);",
        "array[bit[3], 2] a; a[1] = m; c = a[1, 2:-1:0];",
        "int i = 2; for bit b in m { c[i] = b; i -= 1; }",
        "c = same(m)[{2, 1, 0}]; delay[m[0] * 1ns] q;",
    ] {
        let statements = format!(
            "bit[3] c; def same(bit[3] b) -> bit[3] {{ return b; }} {{ bit[3] m = measure q; {copy} }}"
        );
        assert_eq!(run(&statements), (vec![], reversed.into()), "{copy}");
    }
}

#[test]
fn reading_a_bit_decides_it_and_its_copies_and_no_other() {
    let (needed, outputs) = run("bit[2] c = measure q[0:1]; bit d = c[1]; if (d || c[0]) x q[2];");
    assert_eq!(needed, [1]);
    assert_eq!(outputs, [Outcome::Later(Ticket(0)), Outcome::Known(true), Outcome::Known(true)]);
}

#[test]
fn an_assignment_that_waits_for_a_bit_happens_once() {
    let (needed, outputs) = run("uint[3] n = 1; n[1:2] = measure q[0:1]; n -= measure q[2]; bit[3] c = n;");
    assert_eq!((needed, outputs), (vec![0, 1, 2], [false, true, true].map(Outcome::Known).into()));
}
