package v1

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxLimit is far beyond any cluster, and its thousandths fit an integer.
const maxLimit = 1e15

func quotaRoutes() []*rest.Route {
	routes := []*rest.Route{
		rest.Read("/ekiden/v1/quotas", "List quotas with what is used of them", getQuotas, "group offset limit", wire.Page[wire.Quota]{}).Needs(rest.ReadEach),
	}
	for _, at := range []struct{ path, what string }{{"/ekiden/v1/quotas", "the root's quota"}, {"/ekiden/v1/quotas/{id}", "a group's quota"}} {
		routes = append(routes,
			rest.Write("PATCH "+at.path, "Set limits of "+at.what, setQuota, "", wire.QuotaLimits{}, rest.Answers{200: wire.Quota{}}).Needs(rest.AdminID),
			rest.Write("DELETE "+at.path, "Remove "+at.what, deleteQuota, "", nil, rest.Answers{204: nil}).Needs(rest.AdminID))
	}
	return routes
}

func getQuotas(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	group := cmp.Or(idParameter(r, "group"), spec.Root)
	found := matching(view.Quotas(), func(q *state.Quota) bool {
		return (spec.Within(q.ID, group) || spec.Within(group, q.ID)) && r.Caller.May(permit.Read, q.ID)
	})
	return rest.Paged(r, found, func(q *state.Quota) wire.Quota { return describeQuota(view, q) })
}

func describeQuota(view *state.View, q *state.Quota) wire.Quota {
	out := wire.Quota{ID: q.ID, Limits: map[string]float64{}, Used: map[string]float64{}}
	for _, limit := range q.Limits {
		out.Limits[limit.Resource] = float64(limit.Amount) / 1000
	}
	for i, used := range view.Used(q.ID, nil) {
		out.Used[state.QuotaResources[i]] = float64(used) / 1000
	}
	return out
}

// changeQuota lets the admin of a group share its quota out below it, and not raise it.
func changeQuota(r *rest.Request, limits []state.Limit) error {
	if err := r.Require(permit.Admin, spec.Parent(r.ID())); err != nil {
		return err
	}
	if !spec.ValidPath(r.ID()) || r.HasEmptySegment() {
		return spec.Invalid("/id", "must be a group's id, such as /shop")
	}
	r.Note(r.ID(), "set the quota: "+strings.Join(rest.Each(limits, func(limit state.Limit) string {
		if limit.Amount < 0 {
			return limit.Resource + " none"
		}
		return limit.Resource + " " + strconv.FormatFloat(float64(limit.Amount)/1000, 'f', -1, 64)
	}), ", "))
	_, err := r.Submit(scheduler.SetQuota{ID: r.ID(), Limits: limits})
	return err
}

func setQuota(r *rest.Request) (*rest.Response, error) {
	var body map[string]*float64 // so that a null is not taken for 0
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	names := strings.Join(state.QuotaResources[:], ", ")
	if len(body) == 0 {
		return nil, spec.Invalid("/", "needs one of %s", names)
	}
	var limits []state.Limit
	for _, resource := range slices.Sorted(maps.Keys(body)) {
		amount := body[resource]
		switch {
		case !slices.Contains(state.QuotaResources[:], resource):
			return nil, spec.Invalid("/"+spec.Clip(resource), "is not one of %s", names)
		case amount == nil || *amount < 0 && *amount != wire.NoLimit || *amount > maxLimit:
			return nil, spec.Invalid("/"+resource, "must be from 0 to %g, or -1 for no limit", maxLimit)
		}
		limits = append(limits, state.Limit{Resource: resource, Amount: spec.Thousandths(*amount)})
	}
	if err := changeQuota(r, limits); err != nil {
		return nil, err
	}
	view, err := r.View()
	if err != nil {
		return nil, rest.Refuse(http.StatusGatewayTimeout, "The quota was set, and cannot be read back: %v", err)
	}
	return rest.OK(describeQuota(view, cmp.Or(view.Quota(r.ID()), &state.Quota{ID: r.ID()})))
}

func deleteQuota(r *rest.Request) (*rest.Response, error) {
	lifted := rest.Each(state.QuotaResources[:], func(resource string) state.Limit { return state.Limit{Resource: resource, Amount: -1} })
	if err := changeQuota(r, lifted); err != nil {
		return nil, err
	}
	return rest.Empty(http.StatusNoContent)
}
