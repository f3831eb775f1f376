package budget

import "context"

// Account is what one request holds. It belongs to that request's goroutine.
type Account struct {
	budget *Budget
	ctx    context.Context

	body, work, turn, answer hold
	// written is how much of the answer exists, and refusal why it may not grow.
	written int
	refusal error
}

// Open returns an empty account, whose waits end with the context.
func (b *Budget) Open(ctx context.Context) *Account { return &Account{budget: b, ctx: ctx} }

// Close gives everything back.
func (a *Account) Close() {
	for _, h := range []*hold{&a.body, &a.work, &a.turn, &a.answer} {
		h.release()
	}
}

func (a *Account) await(h *hold, p *pool, amount int) error {
	return h.await(a.ctx, a.budget.patience, p, amount)
}

// Receive waits for room for a body.
func (a *Account) Receive(size int) error {
	return a.await(&a.body, a.budget.bodies.poolFor(size), size)
}

// Work waits for room to act on a body, which then counts as a part of that.
func (a *Account) Work(footprint int) error {
	defer a.body.release()
	return a.await(&a.work, a.budget.work.poolFor(footprint), footprint)
}

// Grow is told of each part that a read adds to its answer. After an error it returns only that.
func (a *Account) Grow(size int) error {
	a.written += size
	switch turns := a.budget.turns; {
	case a.refusal != nil || a.written <= Free || a.turn.pool == turns.large:
	case a.budget.answers.isLarge(a.written):
		if !a.turn.try(turns.large, 1) {
			a.refusal = ErrRepeat
		}
	case a.turn.pool == nil:
		a.refusal = a.await(&a.turn, turns.small, 1)
	}
	return a.refusal
}

// AwaitTurn follows ErrRepeat.
func (a *Account) AwaitTurn() error {
	turns := a.budget.turns.small
	if a.budget.answers.isLarge(a.written) {
		turns = a.budget.turns.large
	}
	a.written, a.refusal = 0, nil
	return a.await(&a.turn, turns, 1)
}

// Send waits for room for an answer, and then gives back all else. One that can be made again
// waits only during a turn, since waiting with it would take the memory that is lacking.
func (a *Account) Send(size int, repeatable bool) error {
	if p := a.budget.answers.poolFor(size); size > Free && !a.answer.try(p, size) {
		if repeatable && a.turn.pool == nil {
			a.written = size
			return ErrRepeat
		}
		if err := a.await(&a.answer, p, size); err != nil {
			return err
		}
	}
	a.work.release()
	a.turn.release()
	return nil
}
