// Package marathon reads Marathon's JSON. Its subpackage render writes that
// JSON, and migrate takes over from a running Marathon.
//
// [ParseApp], [ParsePod] and [ParseGroup] check a request body, rewrite old
// spellings, fill in defaults and return a [spec.Run]. Marshalling a Run's App or
// Pod and parsing it again gives an equal definition.
//
// The package sees one request at a time. Rules that span the cluster, such as
// unique service ports, ids already taken and dependency cycles through stored
// definitions, belong to the scheduler.
package marathon
