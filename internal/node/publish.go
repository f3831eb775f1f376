package node

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Publish, with Context, makes term a commit.Member.
func (t *term) Publish(batch commit.Batch, receipt commit.Receipt) {
	t.shown.update(func(s *shown) {
		s.seq, s.view = receipt.Seq, batch.View
		s.setOutlook(batch.Outlook)
	})
	if receipt.Bytes > 0 {
		t.metrics.commitBytes.Add(float64(receipt.Bytes))
		t.grew(receipt.Bytes)
	}
	debug := t.log.Enabled(context.Background(), slog.LevelDebug)
	for i := range batch.Steps {
		step := &batch.Steps[i]
		if len(step.Frame.Events) > 0 {
			t.hub.Publish(step.Frame.Events)
		}
		t.countOffers(step)
		t.logDecisions(batch.View, &step.Frame)
		if debug {
			t.logDetail(&step.Frame)
		}
	}
}

func (t *term) countOffers(step *commit.Step) {
	message, ok := step.Input.Message.(scheduler.Mesos)
	if !ok || len(message.Event.Offers) == 0 {
		return
	}
	launches := 0
	for _, change := range step.Frame.Changes {
		if instance, ok := change.Record.(*state.Instance); ok && !change.Remove && instance.Condition() == mesos.TASK_STAGING {
			launches++
		}
	}
	t.metrics.offers.Add(uint64(len(message.Event.Offers)))
	t.metrics.launches.Add(uint64(launches))
	t.metrics.declined.count(&step.Frame)
}

// logDecisions logs what happens once per deployment or incident, never once per task.
func (t *term) logDecisions(view *state.View, frame *scheduler.Frame) {
	for _, notice := range frame.Notices {
		level, host := slog.LevelWarn, notice.Host
		if notice.Kind.Routine() {
			level, host = slog.LevelInfo, ""
		}
		t.metrics.notices.WithLabelValues(string(notice.Kind), host).Inc()
		var attrs []slog.Attr
		if notice.Subject != "" {
			attrs = append(attrs, slog.String(subjectKey(notice), notice.Subject))
		}
		if d := view.Deployment(notice.Subject); d != nil {
			attrs = append(attrs, deploymentAttrs(d)...)
		}
		if notice.Host != "" {
			attrs = append(attrs, slog.String(hostKey(notice.Kind), notice.Host))
		}
		if notice.Text != "" {
			attrs = append(attrs, slog.String("detail", notice.Text))
		}
		t.log.LogAttrs(context.Background(), level, strings.ReplaceAll(string(notice.Kind), "_", " "), attrs...)
	}
	for i := range frame.Events {
		if event := &frame.Events[i]; event.Kind == news.StepStarted && event.Index == 0 {
			attrs := []slog.Attr{slog.String("deployment", event.Deployment.ID), slog.Int("steps", len(event.Deployment.Steps))}
			t.log.LogAttrs(context.Background(), slog.LevelInfo, "deployment started", append(attrs, deploymentAttrs(event.Deployment)...)...)
		}
	}
}

// deploymentAttrs names the first of a deployment's apps and pods, and its author.
func deploymentAttrs(d *state.Deployment) []slog.Attr {
	const named = 10
	var ids []string
	for _, change := range d.Runs[:min(len(d.Runs), named)] {
		ids = append(ids, change.ID)
	}
	if len(d.Runs) > named {
		ids = append(ids, fmt.Sprintf("and %d more", len(d.Runs)-named))
	}
	return []slog.Attr{slog.String("apps", strings.Join(ids, " ")), slog.String("author", d.Author)}
}

// subjectKey is the log key for what a notice is about.
func subjectKey(notice news.Notice) string {
	switch {
	case strings.HasPrefix(notice.Subject, "/"):
		return "app"
	case notice.Kind == news.DeploymentEnded || notice.Kind == news.DeadlineMissed || notice.Kind == news.DeploymentGivenUp:
		return "deployment"
	case notice.Kind == news.UnknownTaskKilled:
		return "task"
	default:
		return "instance"
	}
}

func hostKey(kind news.NoticeKind) string {
	if kind == news.TokenRevoked {
		return "member"
	}
	return "agent"
}

func (t *term) logDetail(frame *scheduler.Frame) {
	for _, refusal := range frame.Refusals {
		t.log.Debug("offer declined", "offer", refusal.OfferID, "agent", refusal.Agent.Hostname, "reason", refusal.Why())
	}
	for i := range frame.Events {
		if event := &frame.Events[i]; event.Kind == news.TaskChanged {
			task := event.Instance.Tasks[event.Index]
			t.log.Debug("task changed", "app", event.Instance.RunID, "task", task.ID, "agent", event.Instance.Host,
				"state", task.State.String(), "message", event.Text)
		}
	}
}
