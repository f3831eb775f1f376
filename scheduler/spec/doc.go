// Package spec is the model of what users ask the scheduler to run: apps and
// pods, their constraints and versions, and the ids derived from them.
//
// A [Run] describes an app and a pod alike. Its App or Pod is in normal form,
// which has one spelling for each meaning, and [Compare] says what it takes to
// go from one to another. Nothing reachable from a Run may be changed, so Runs
// are shared freely between goroutines.
//
// The package reads no requests. Checking what a user wrote, filling in defaults
// and rewriting Marathon's old spellings are the work of internal/marathon.
package spec
