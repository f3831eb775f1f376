package state

// Rebalance is the latest request to spread a service's instances again. They move in batches.
type Rebalance struct {
	// Ended is 0 while it is in progress.
	Began, Ended Time
	// Since is when the present batch began, and Agents has an id for each of its launches that is still to be made.
	Since  Time
	Agents []string
	// Moved counts the instances that were killed for it.
	Moved int
	// Failure says why it stopped early, or is empty.
	Failure string
}

// InProgress reports whether there is a rebalance that has not ended. The record may be nil.
func (r *Rebalance) InProgress() bool { return r != nil && r.Ended == 0 }
