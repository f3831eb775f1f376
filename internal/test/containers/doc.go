// Package containers tests Ekiden on real containers: Docker's, and Mesos's with images and CNI networks.
//
// The tests make mounts, networks and cgroups, so they run only in the guest of `make test-containers`
// and are skipped elsewhere. They share one master, one agent and one member.
package containers
