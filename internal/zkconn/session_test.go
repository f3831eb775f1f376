package zkconn

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestHoldAllowsAThirdOfTheTimeoutForTheSameSession(t *testing.T) {
	for _, c := range []struct {
		name    string
		outage  time.Duration
		session int64
		want    error
	}{
		{"back in time", 2999 * time.Millisecond, 1, nil},
		{"back too late", 3001 * time.Millisecond, 1, ErrSessionLost},
		{"back as another session", time.Millisecond, 2, ErrSessionLost},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn := &Conn{cfg: Config{Log: slog.New(slog.DiscardHandler)}, changed: make(chan struct{})}
				conn.publish(nil, State{Session: 1, Since: time.Now(), Timeout: 9 * time.Second})
				held := make(chan error, 1)
				go func() { held <- conn.Hold(t.Context(), 1) }()
				time.Sleep(c.outage)
				conn.publish(nil, State{Connected: true, Session: c.session, Since: time.Now(), Timeout: 9 * time.Second})
				time.Sleep(time.Hour)
				var err error
				if len(held) > 0 {
					err = <-held
				}
				is(t, err, c.want)
			})
		})
	}
}
