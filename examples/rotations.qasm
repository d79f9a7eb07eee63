// With `--param a=0.3 --param b=0.5 --observable Z1 --gradient`, the mean is cos(a) cos(2b).
OPENQASM 3.0;
include "stdgates.inc";

input float a;
input float b;

qubit[2] q;
ry(a) q[0];
cx q[0], q[1];
rx(2 * b) q[1];
