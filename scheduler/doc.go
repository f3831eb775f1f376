// Package scheduler is Ekiden's core: it takes one [Input] at a time and returns
// a [Frame] that says what to store and what to send.
//
// The core has no goroutine, clock, I/O or global randomness, so equal inputs
// give equal frames. It does not make anything durable. The caller must store a
// frame's changes, and those of all frames before it, before it lets the frame's
// calls, reply or events out.
//
// # Vocabulary
//
// A service is an app or pod. It has one slot for each wanted instance, and a
// slot's number is the stable index. A slot normally holds one instance, and two
// while a successor takes over from one that is leaving: an old version during a
// rollout, one that fails its health checks, or one on an agent that is about to
// go down. After each input the core settles the services that it touched, which
// means comparing their slots with what is wanted. No progress is remembered
// that the records do not show, so a new leader continues exactly where the last
// one stopped.
package scheduler
