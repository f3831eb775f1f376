package scheduler

// Reconsider says that an offer operator has changed its mind, so that offers which
// were declined may fit now. It must come after every offer that was marked before the change.
type Reconsider struct {
	Operator string
}

func (Reconsider) handle(c *Core) { c.mesos.ReviveAll() }
