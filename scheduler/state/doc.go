// Package state holds everything that the scheduler stores: records, the changes
// that put and remove them, immutable views, and their stored form.
//
// A definition (package spec) is what is wanted, a record is what is stored, and
// a status is what Mesos observed. Records are immutable once they are part of a
// [Change]; to alter one, put a copy. A [State] moves only by applying changes, so
// the same list serves the journal, the standbys and the readers.
package state
