package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// A live display has to fit a small screen, or it could not be redrawn.
	maxBars, maxLiveWaits = 8, 4
	barWidth              = 24
	// Plain progress is printed when it changes, but no more often than minReport, and at least every maxReport.
	minReport, maxReport = time.Second, 30 * time.Second
)

// meter shows the progress of one deployment.
type meter struct {
	*output
	// gist is what the last plain report said, less its times and names.
	gist     string
	reported time.Time
}

func (m *meter) show(d wire.DeploymentDetail) error {
	switch {
	case m.JSON:
	case m.Live:
		m.draw(progressLines(d, maxBars, maxLiveWaits))
	default:
		m.report(d)
	}
	return m.flush()
}

func (m *meter) report(d wire.DeploymentDetail) {
	var total wire.Progress
	for _, p := range d.Progress {
		total.Wanted, total.Updated, total.Ready, total.Old = total.Wanted+p.Wanted, total.Updated+p.Updated, total.Ready+p.Ready, total.Old+p.Old
	}
	text := fmt.Sprintf("step %d/%d: %s", d.CurrentStep, d.TotalSteps, describeProgress(total))
	gist := text
	if len(d.Waits) > 0 {
		text, gist = text+"; "+describeWait(d.Waits[0]), text+d.Waits[0].Kind
	}
	if m.reported.IsZero() {
		m.linef("Waiting for deployment %s.", d.ID)
		m.reported = time.Now()
	}
	if quiet := time.Since(m.reported); quiet >= maxReport || quiet >= minReport && gist != m.gist {
		m.linef("%5s %s", age(state.Time(d.Version)), text)
		m.gist, m.reported = gist, time.Now()
	}
}

func describeProgress(p wire.Progress) string {
	text := fmt.Sprintf("%d/%d ready", p.Ready, p.Wanted)
	if p.Updated > p.Ready {
		text += fmt.Sprintf(", %d starting", p.Updated-p.Ready)
	}
	if p.Old > 0 {
		text += fmt.Sprintf(", %d old", p.Old)
	}
	return text
}

func describeWait(w wire.Wait) string {
	if w.Service == "" {
		return w.Text
	}
	return w.Service + ": " + w.Text
}

// progressLines describes a deployment in progress, with unfinished apps first if not all fit.
func progressLines(d wire.DeploymentDetail, bars, waits int) []string {
	lines := []string{fmt.Sprintf("Deployment %s: step %d/%d, %s", d.ID, d.CurrentStep, d.TotalSteps, age(state.Time(d.Version)))}
	shown := d.Progress
	if len(shown) > bars {
		shown = slices.DeleteFunc(slices.Clone(shown), func(p wire.Progress) bool { return p.Ready >= p.Wanted && p.Old == 0 })
	}
	finished, width := len(d.Progress)-len(shown), 0
	shown = shown[:min(len(shown), bars)]
	for _, p := range shown {
		width = max(width, len(p.ID))
	}
	for _, p := range shown {
		lines = append(lines, fmt.Sprintf("  %-*s  %s  %s", width, p.ID, bar(p), describeProgress(p)))
	}
	if hidden := len(d.Progress) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more, %d of them ready", hidden, finished))
	}
	for _, w := range d.Waits[:min(len(d.Waits), waits)] {
		lines = append(lines, "  "+describeWait(w))
	}
	if d.NumWaits > waits {
		lines = append(lines, "  and "+count(d.NumWaits-waits, "more wait"))
	}
	return lines
}

func bar(p wire.Progress) string {
	cells := func(n int) int { return barWidth * min(n, p.Wanted) / max(1, p.Wanted) }
	ready, updated := cells(p.Ready), cells(max(p.Ready, p.Updated))
	return "[" + strings.Repeat("#", ready) + strings.Repeat("+", updated-ready) + strings.Repeat(".", barWidth-updated) + "]"
}
