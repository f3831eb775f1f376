package scheduler

import "fmt"

// Drain moves every instance that can move off a host, and keeps new ones away until an Undrain.
type Drain struct {
	Host, Author string
}

func (d Drain) handle(c *Core) {
	c.maintenance.Drain(d.Host, d.Author)
	c.reply(Reply{})
}

// Undrain ends a Drain.
type Undrain struct {
	Host string
}

func (u Undrain) handle(c *Core) {
	if !c.maintenance.Undrain(u.Host) {
		c.reply(Reply{Err: fmt.Errorf("a drain of %s %w", u.Host, ErrNotFound)})
		return
	}
	c.mesos.ReviveAll()
	c.reply(Reply{})
}

func (Drain) command()   {}
func (Undrain) command() {}
