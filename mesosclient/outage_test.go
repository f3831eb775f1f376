package mesosclient

import (
	"errors"
	"testing"
	"time"
)

func TestAnOutageIsLoggedOnceForEachLastingReason(t *testing.T) {
	var o outage
	start := time.Now()
	for _, row := range []struct {
		after  time.Duration
		reason string
		want   bool
	}{
		{0, "closed", true},
		{time.Second, "reset", false},
		{time.Hour, "closed", false},
		{time.Hour, "no leader", true},
	} {
		if got := o.isNews(errors.New(row.reason), start.Add(row.after)); got != row.want {
			t.Errorf("%q after %v: got %t", row.reason, row.after, got)
		}
	}
}
