// Package bench measures the real binary through its API, with real ZooKeeper and
// with mesostest in a process of its own. Run it with `make bench`; it has no tests.
package bench
