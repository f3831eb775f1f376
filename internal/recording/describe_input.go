package recording

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// describeCue returns a line that sums the input up, and then its details.
func describeCue(c *cue) []Line {
	switch m := c.input.Message.(type) {
	case nil:
		return []Line{inputLine("%s", describeStart(c))}
	case scheduler.Mesos:
		return describeEvent(m.Event, c.Newer)
	case scheduler.Reconsider:
		return []Line{inputLine("operator %s has changed its mind", m.Operator)}
	case scheduler.Rejected:
		return []Line{inputLine("the master rejected %s: %s", m.Call, m.Reason)}
	case scheduler.ClockLag:
		return []Line{inputLine("the wall clock is %d s ahead", m.Seconds)}
	case scheduler.Members:
		return []Line{inputLine("members %s", strings.Join(m.Addresses, " "))}
	case scheduler.Report:
		return describeReport(m)
	case scheduler.Deploy:
		return describeDeploy(m)
	case scheduler.Steer:
		return []Line{inputLine("%s deployment %s", m.Move, m.ID)}
	case scheduler.Kill:
		lines := []Line{inputLine("kill%s", when(m.Wipe, " and wipe"))}
		for _, id := range m.Instances {
			lines = append(lines, inputLine("instance %s", id).about(id))
		}
		return lines
	case scheduler.Rebalance:
		return []Line{inputLine("rebalance %s", m.RunID).of(m.RunID)}
	case scheduler.Drain:
		return []Line{inputLine("drain %s", m.Host)}
	case scheduler.Undrain:
		return []Line{inputLine("undrain %s", m.Host)}
	case scheduler.Audit:
		return []Line{inputLine("audit %s", describeAudit(&m.Entry))}
	case scheduler.CreateAccessToken:
		return []Line{inputLine("create the access token %s", m.Token.Name)}
	case scheduler.ResetDelay:
		return []Line{inputLine("reset the backoff of %s", m.RunID).of(m.RunID)}
	case scheduler.EnforceRole:
		return []Line{inputLine("set enforceRole of %s to %t", m.GroupID, m.Enforce).of(m.GroupID)}
	case scheduler.SetSecret:
		return []Line{inputLine("set the secret %s", m.ID)}
	case scheduler.Reseal:
		return []Line{inputLine("seal %d values of secrets with the key %s", len(m.Boxes), m.Key)}
	case scheduler.Adopt:
		lines := []Line{inputLine("adopt")}
		for _, instance := range m.Instances {
			lines = append(lines, inputLine("instance %s on %s", instance.ID, instance.Host).about(instance.ID))
		}
		return lines
	default:
		name, _ := encodeMessage(m)
		return []Line{inputLine("%s", name)}
	}
}

func inputLine(format string, args ...any) Line { return linef(InputLine, format, args...) }

func when(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

func describeStart(c *cue) string {
	s := c.start
	if s.Memory == nil {
		return "start of a master's stream, with role " + s.Config.Role
	}
	return fmt.Sprintf("start of a %srecording by %s, term %d, release %s", when(s.Stripped, "stripped "), s.Config.Member, s.Config.Term, s.Release)
}

func describeEvent(event *offers.Event, newer []string) []Line {
	lines := []Line{inputLine("%s", replay.DescribeEvent(event.Event))}
	if len(newer) > 0 {
		lines[0].Text += fmt.Sprintf(" [names newer than this release, read as %d: %s]", replay.NewerValue, strings.Join(newer, ", "))
	}
	if event.Update != nil {
		lines[0] = lines[0].about(event.Update.Status.TaskID.Value)
	}
	edits := describeEdits(event.Edits)
	for at, offer := range event.Offers {
		resources := make([]mesos.Resource, len(offer.Pieces))
		for i, piece := range offer.Pieces {
			resources[i] = *piece.Resource
		}
		line := inputLine("offer %s on %s for role %s: %s%s%s", offer.ID, offer.Agent.Hostname, cmp.Or(offer.Role, offers.Unreserved),
			describeResources(resources), when(offer.Remote, "; remote"), when(offer.Scarce, "; scarce"))
		if !offer.Unavailable.Start.IsZero() {
			line.Text += "; maintenance from " + spec.VersionAt(offer.Unavailable.Start).String()
		}
		line.Text += edits[at]
		line.Offer, line.Host = offer.ID, offer.Agent.Hostname
		lines = append(lines, line)
	}
	for _, inverse := range event.InverseOffers.GetInverseOffers() {
		from := spec.VersionAt(offers.ConvertWindow(&inverse.Unavailability).Start)
		lines = append(lines, inputLine("inverse offer %s: agent %s is wanted from %s", inverse.OfferID.Value, inverse.AgentID.GetValue(), from))
	}
	return lines
}

// describeResources follows the syntax of the agent's --resources flag.
func describeResources(resources []mesos.Resource) string {
	words := make([]string, len(resources))
	for i, r := range resources {
		role, amount := r.GetRole(), strconv.FormatFloat(r.Scalar.GetValue(), 'f', -1, 64)
		if n := len(r.Reservations); n > 0 {
			role = r.Reservations[n-1].GetRole()
		}
		if r.Scalar == nil {
			value := mesos.Attribute{Type: r.GetType(), Ranges: r.Ranges, Set: r.Set}
			amount = offers.ConvertAttributes([]mesos.Attribute{value})[0].Text
		}
		volume := r.Disk.GetPersistence().GetID()
		words[i] = r.Name + when(role != offers.Unreserved, "("+role+")") + when(volume != "", "["+volume+"]") + ":" + amount
	}
	return strings.Join(words, " ")
}

func describeReport(r scheduler.Report) []Line {
	lines := []Line{inputLine("report from %s, round %d%s", r.Member, r.Round, when(len(r.Claims) > 0, fmt.Sprintf(", tokens claimed: %d", len(r.Claims))))}
	for _, v := range r.Verdicts {
		verdict := "passes"
		if !v.Health.Known() {
			verdict = "fails in its grace period: " + v.Health.Cause
		} else if !v.Health.Alive() {
			verdict = fmt.Sprintf("has %d failures: %s", v.Health.Failures, v.Health.Cause)
		}
		lines = append(lines, inputLine("check %d of %s %s", v.Probe, v.Instance, verdict).about(v.Instance))
	}
	for _, v := range r.Readiness {
		lines = append(lines, inputLine("%s is %sready", v.Instance, when(!v.Readiness.Ready, "not ")).about(v.Instance))
	}
	for _, o := range r.Opinions {
		lines = append(lines, inputLine("second opinion: %s is %salive", o.Instance, when(!o.Alive, "not ")).about(o.Instance))
	}
	return lines
}

func describeDeploy(d scheduler.Deploy) []Line {
	origin := when(d.Origin != news.Origin{}, fmt.Sprintf(", from %s at %s", d.Origin.ClientIP, d.Origin.URI))
	lines := []Line{inputLine("deploy%s%s%s", when(d.Force, ", forced"), when(d.DryRun, ", dry run"), origin)}
	each := func(verb string, ids ...string) {
		for _, id := range ids {
			lines = append(lines, inputLine("%s %s", verb, id).of(id))
		}
	}
	each("remove group", d.RemoveGroups...)
	each("remove", d.Remove...)
	each("omit", d.Omit...)
	for _, group := range d.PutGroups {
		each("put group", group.ID)
	}
	for _, run := range d.Put {
		lines = append(lines, inputLine("put %s: %s", run.ID, describeSize(run)).of(run.ID))
	}
	each("restart", d.Restart...)
	for _, id := range d.Victims {
		lines = append(lines, inputLine("take %s", id).about(id))
	}
	return lines
}

func describeSize(run *spec.Run) string {
	return fmt.Sprintf("%d x cpus:%v mem:%v in role %s", run.Instances, float64(run.Need.CPUs)/1000, float64(run.Need.Mem)/1000, run.Role)
}
