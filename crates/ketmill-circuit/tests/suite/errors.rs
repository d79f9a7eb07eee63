//! The text of errors.

use crate::check::fault;

/// The error of each program, which follows one line of declarations.
fn report(programs: &[&str]) -> String {
    let error = |program| fault(&format!("OPENQASM 3; qubit[2] q; qubit[3] r; bit[2] c; int n;\n{program}"));
    programs.iter().map(|program| error(program).to_string()).collect::<Vec<_>>().join("\n\n")
}

#[test]
fn a_fault_of_syntax_shows_its_place_and_cause() {
    insta::assert_snapshot!(report(&[
        "h q[0]\n\nh q[1];",
        "cx q[0] q[1];",
        "rx(1 + ) q;",
        "rx(1",
        "if (c) { h q;",
        "h q; }",
        "/* open",
        "include \"open;",
        "rx(−1) q;",
        "c = \"12\";",
        "int for;",
        "OPENQASM 3;",
        "switch (n) { h q; }",
    ]));
}

#[test]
fn a_fault_of_meaning_shows_its_place_and_cause() {
    insta::assert_snapshot!(report(&[
        "hadamard q;",
        "h p;",
        "t = 1;",
        "h c;",
        "h q[2];",
        "h q[1:0];",
        "rx q;",
        "rx(1e999) q;",
        "ctrl @ cx q[0], q[1];",
        "cx q[1], q[1];",
        "cx q, r;",
        "c = measure r;",
        "bit q;",
        "qubit[n] more;",
        "qubit[-1] more;",
        "const int k = 1; k = 2;",
        "let a = q ++ q[0];",
        "let a = q ++ c;",
        "gate g a { g a; }",
        "gate g a { h q; }",
        "gate g a { reset a; }",
        "gate g a { } gate g a { }",
        "if (c) { qubit inner; }",
        "break;",
        "def f(qubit[2] a) { } f(r);",
        "def f(int a) { } f(1, 2);",
        "def f(readonly array[int, 2] a) { a[0] = 1; }",
        "switch (n) { case 1, 1 { } }",
    ]));
}

#[test]
fn a_fault_while_running_shows_its_place_and_cause() {
    insta::assert_snapshot!(report(&[
        "rx(1 / n) q;",
        "for int i in [0:2] h q[i];",
        "cx q, q[1];",
        "rx(sqrt(n - 1)) q;",
        "c = \"101\";",
        "array[int, 2] a = {1, 2, 3};",
        "def f() -> int { } n = f();",
        "if (10dt > 1ns) h q;",
        "opaque magic a; gate g a { magic a; } g q;",
        "while (n == 0) { }",
    ]));
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let in_version_3 = report(&[
        "defcalgrammar \"openpulse\";",
        "defcal x $0 { play(drive, gaussian(1.0, 160dt, 40dt)); }",
        "cal { extern port d0; }",
        "extern decode(bit[2]) -> int;",
        "input complex z;",
        "float[128] wide;",
        "h $0;",
        "#pragma braket noise bit_flip(0.1) q[0]",
    ]);
    let (future, mixed) = (fault("OPENQASM 4.0;"), fault("OPENQASM 2.0;\nqubit q;"));
    insta::assert_snapshot!(format!("{in_version_3}\n\n{future}\n\n{mixed}"));
}

#[test]
fn an_error_has_no_control_characters_from_the_file() {
    for source in
        ["h \u{1b}[2J;", "include \"\u{1b}]0;\u{7}\";", "h q; // \u{202e}\u{9b}\0\u{8}", "h '\u{7f}';"]
    {
        let text = fault(source).to_string();
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text:?}");
    }
}

#[test]
fn long_lines_and_names_are_trimmed_around_the_fault() {
    let padding = "h q; ".repeat(10_000);
    insta::assert_snapshot!(report(&[
        &format!("{padding}h p; {padding}"),
        &format!("{} q;", "é".repeat(9999))
    ]));
}
