// Package ekiden runs the whole of Ekiden, with its flags, its election and its API,
// from a program that adds offer operators of its own. The folder examples/operator
// has such a program, and the ekiden binary is one that adds none.
package ekiden

import (
	"context"
	"os"

	"github.com/ekiden-mesos/ekiden/internal/command"
	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// An Operator is a stage of the pipeline that offers pass on their way to placement.
// It decides where new instances go, and never moves those that run.
type Operator struct {
	// Name stands for the operator in logs, metrics and recordings.
	Name string

	// Mark is called on the leader with each offer, one at a time, also with those that
	// are declined already. It may call DeclineAs and SetAttribute, and set Score, Remote
	// and Scarce. It must not keep the offer, nor write through a piece's Resource.
	//
	// Every event of the master waits behind it, so anything slow belongs in Refresh.
	// If it panics or makes any other change, that offer is declined as
	// [offers.OperatorFailed], and the log names the operator.
	Mark func(*offers.Offer)

	// Attributes lists the names that Mark may give to SetAttribute. The master does not
	// have their values, so it is never asked to filter offers by them.
	Attributes []string

	// Refresh, which may be nil, updates what Mark goes by. Once that has changed it
	// returns true, and placement considers the declined offers again.
	//
	// Every member calls it at its start, and does not start if it fails. After that it is
	// called a second after each return, and errors and panics are logged. It runs beside
	// Mark, so what they share needs a lock or an atomic value.
	Refresh func(context.Context) (changed bool, err error)
}

// Main runs the process's command line as the ekiden binary does, and exits.
// The operators come after the built-in ones, in the order given.
func Main(operators ...Operator) {
	own := make([]operator.Operator, len(operators))
	for i, o := range operators {
		own[i] = operator.Operator(o)
	}
	os.Exit(command.Main(own))
}
