// Package spec holds what users ask the scheduler to run: apps, pods and
// groups in Marathon's wire form, and the ids derived from them.
//
// ParseApp, ParsePod and ParseGroup check a request body, rewrite old
// spellings, fill in defaults and return a [Run], which describes an app and a
// pod alike. Marshalling a Run's App or Pod and parsing it again gives an equal
// definition. Nothing reachable from a Run may be changed, so Runs are shared
// freely between goroutines.
//
// The package sees one request at a time. Rules that span the cluster, such as
// unique service ports, ids already taken and dependency cycles through stored
// definitions, belong to the scheduler.
package spec
