// Package compat tests the ekiden binary with what Marathon's users bring along:
// its third-party clients, its example definitions, and the faults they reported.
package compat
