// Package scheduler is Ekiden's core: it takes one [Input] at a time and returns
// a [Frame] that says what to store and what to send.
//
// The core has no goroutine, clock, I/O or global randomness, so equal inputs
// give equal frames. It does not make anything durable. The caller must store a
// frame's changes, and those of all frames before it, before it lets the frame's
// calls, reply or events out.
//
// # Parts
//
// [Core] only hands each input to the parts under internal, and then settles the
// services that the input touched, which means comparing their instances with what
// is wanted. No progress is remembered that the records do not show, so a new
// leader continues exactly where the last one stopped. docs/contributors/architecture.md lists
// the parts and defines the words that they use.
package scheduler
