package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

type tokenCommand struct {
	Remote `embed:""`
	List   listTokensCommand  `cmd:"" default:"1" help:"List the tokens, without their text."`
	Create createTokenCommand `cmd:"" help:"Create a token, and print it once."`
	Revoke revokeTokenCommand `cmd:"" help:"End a token on every member at once."`
}

// lifetime is a duration that may also be given in days.
type lifetime time.Duration

func (l *lifetime) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if days, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		d = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || d < time.Second {
		return fmt.Errorf("%q is not a time such as 90d or 12h", text)
	}
	*l = lifetime(d)
	return nil
}

type createTokenCommand struct {
	Name        string             `arg:"" help:"The name under which its changes are on record."`
	Grants      []permit.Grant     `name:"grant" required:"" placeholder:"PATH=LEVEL" help:"Give read, deploy or admin on a path and all below it. Repeat it for more."`
	Allow       []permit.Privilege `sep:"none" placeholder:"PRIVILEGE" help:"Allow host_paths, privileged, docker_parameters, external_volumes, agent_secrets, role or user; or one value, as in user=shop. Repeat it for more."`
	MaxPriority *int               `name:"max_priority" placeholder:"N" help:"The highest ekiden.priority that it may set. Default: 50."`
	TTL         lifetime           `name:"ttl" placeholder:"TIME" help:"How long it lasts, such as 90d. Default: until it is revoked."`
}

func (c *createTokenCommand) Run(ctx context.Context, t *Terminal, parent *tokenCommand) error {
	return parent.run(t, func(s session) error {
		body, _ := json.Marshal(wire.AccessTokenRequest{ // these always have a form
			Name: c.Name, Grants: c.Grants, Allow: c.Allow, MaxPriority: c.MaxPriority, TTLSeconds: int64(time.Duration(c.TTL) / time.Second),
		})
		token, err := post[wire.AccessToken](ctx, s.client, v1+"/tokens", nil, body)
		if err != nil {
			return err
		}
		s.linef("%s", token.Token)
		s.notef("Keep this token: it cannot be shown again. It expires: %s.", expiry(token.Expires))
		return s.document(token)
	})
}

func expiry(at state.Time) string {
	switch {
	case at == 0:
		return "never"
	case time.Now().After(at.Time()):
		return "expired"
	default:
		return at.String()
	}
}

func joined[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ",")
}

func privileges(r wire.Rights) string {
	if permit.Grants(r.Grants).May(permit.Admin, spec.Root) {
		return "all"
	}
	return joined(r.Allow)
}

type listTokensCommand struct{}

func (listTokensCommand) Run(ctx context.Context, t *Terminal, parent *tokenCommand) error {
	return parent.run(t, func(s session) error {
		page, err := list[wire.AccessToken](ctx, s.client, v1+"/tokens", url.Values{}, everything)
		if err != nil {
			return err
		}
		rows := [][]string{{"NAME", "GRANTS", "ALLOW", "PRIORITY", "EXPIRES", "CREATED", "BY"}}
		for _, v := range page.Items {
			rows = append(rows, []string{v.Name, joined(v.Grants), privileges(v.Rights), strconv.Itoa(v.MaxPriority), expiry(v.Expires), v.Created.String(), v.Creator})
		}
		s.table(rows)
		return s.document(page.Items)
	})
}

type revokeTokenCommand struct {
	Name string `arg:"" help:"The token's name, or the token itself."`
}

func (c *revokeTokenCommand) Run(ctx context.Context, t *Terminal, parent *tokenCommand) error {
	name := c.Name
	if own, isToken := permit.TokenName(name); isToken {
		name = own
	}
	if !permit.ValidTokenName(name) {
		return usagef("that is not the name of a token; see ekiden token list")
	}
	return parent.run(t, func(s session) error {
		if _, err := s.do(ctx, call{method: http.MethodDelete, path: v1 + "/tokens/" + name}, nil); err != nil {
			return err
		}
		s.linef("The token %s is revoked.", name)
		return s.document(map[string]string{"revoked": name})
	})
}

type whoamiCommand struct {
	Remote `embed:""`
}

func (c *whoamiCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		me, err := get[wire.Identity](ctx, s.client, v1+"/whoami", nil)
		if err != nil {
			return err
		}
		s.table([][]string{
			{"Caller", me.Caller}, {"Grants", joined(me.Grants)}, {"Allow", privileges(me.Rights)},
			{"Priority", fmt.Sprint("up to ", me.MaxPriority)}, {"Expires", expiry(me.Expires)},
		})
		return s.document(me)
	})
}
