// Package e2e tests the product as a whole: real ekiden processes against
// mesostest, real ZooKeeper and, where $MESOS_BIN is set, real Mesos.
package e2e
