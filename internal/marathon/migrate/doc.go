// Package migrate takes over from a Marathon without restarting its tasks.
//
// [Import] turns the answers of a live Marathon into records, with GET requests
// only. Once they are restored, the leader asks [CheckVacant] before it subscribes
// and gives the core an [Adoption] of the tasks that were launched in between.
//
// What it assumes about Marathon comes from that project's documented responses
// and its source, and has not been checked against a running one.
package migrate
