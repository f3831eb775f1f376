package mesosclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxRolesReply has room for some ten thousand roles.
const maxRolesReply = 16 << 20

// RoleQuota is the quota that the master has for a role. Each map has amounts by the names of resources.
type RoleQuota struct {
	Role string
	// Limit lacks the resources that have none. Consumed is what counts against it: all that is allocated or reserved.
	Guarantee, Limit, Consumed, Allocated map[string]float64
}

// RoleQuotas asks the subscription's master for the roles that have a quota and that it lets this client see.
// It reads /roles, since the operator API does not say how much of a quota is consumed.
func (s *Subscription) RoleQuotas(ctx context.Context) ([]RoleQuota, error) {
	config := &s.client.config
	ctx, cancel := context.WithTimeout(ctx, config.CallTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.master.base()+strings.TrimSuffix(s.master.path, schedulerPath)+"/roles", nil)
	if err != nil {
		return nil, err
	}
	if config.Principal != "" {
		request.SetBasicAuth(config.Principal, config.Secret)
	}
	reply, err := (&http.Transport{TLSClientConfig: config.TLS, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, &StatusError{Code: reply.StatusCode}
	}
	var answer struct {
		Roles []struct {
			Quota     RoleQuota
			Allocated map[string]float64
		}
	}
	if err := json.NewDecoder(io.LimitReader(reply.Body, maxRolesReply)).Decode(&answer); err != nil {
		return nil, fmt.Errorf("the master's list of roles: %w", err)
	}
	var quotas []RoleQuota
	for _, role := range answer.Roles {
		if role.Quota.Allocated = role.Allocated; len(role.Quota.Limit)+len(role.Quota.Guarantee) > 0 {
			quotas = append(quotas, role.Quota)
		}
	}
	return quotas, nil
}
