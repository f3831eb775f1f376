package command

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const pingTimeout = 4 * time.Second

type pingCommand struct {
	URL      string `name:"url" default:"http://127.0.0.1:8080" help:"The member to ask."`
	Ready    bool   `help:"Ask whether it can serve requests, not only whether it runs."`
	Insecure bool   `help:"Accept any TLS certificate. No credentials are sent."`
}

func (p *pingCommand) Run(ctx context.Context) error {
	base, err := url.Parse(p.URL)
	if err != nil || base.Host == "" {
		return badFlagf("--url must look like http://127.0.0.1:8080")
	}
	base.User = nil
	endpoint := base.JoinPath("ekiden/v1/live")
	if p.Ready {
		endpoint = base.JoinPath("ekiden/v1/ready")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: p.Insecure}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: pingTimeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", endpoint, response.Status)
	}
	return nil
}
