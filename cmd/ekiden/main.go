// Ekiden keeps long-running services alive on a Mesos cluster, and speaks Marathon's API.
//
// Run `ekiden --help` for its commands.
package main

import "github.com/ekiden-mesos/ekiden"

func main() { ekiden.Main() }
