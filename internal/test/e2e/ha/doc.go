// Package ha tests that a group of three real members on real ZooKeeper loses no
// acknowledged write and restarts no task, whatever fails. The cases on real
// Mesos run where $MESOS_BIN is set.
package ha
