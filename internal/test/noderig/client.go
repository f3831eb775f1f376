package noderig

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Client calls one member's API. Methods that take a testing.TB fail the test on any error.
type Client struct {
	URL         string
	Credentials string // user:password, or empty
	HTTP        *http.Client
}

// NewClient returns a client whose connections are closed when the test ends.
func NewClient(t testing.TB, url, credentials string) *Client {
	c := &Client{URL: url, Credentials: credentials, HTTP: &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}}
	t.Cleanup(c.HTTP.CloseIdleConnections)
	return c
}

// Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r Response) String() string { return fmt.Sprintf("%d %.500s", r.Status, r.Body) }

// Do sends a request with a JSON body, which may be empty. Any status is a success.
func (c *Client) Do(method, path, body string) (Response, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if user, password, ok := strings.Cut(c.Credentials, ":"); ok {
		request.SetBasicAuth(user, password)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, data}, err
}

// Must is Do for a request that has to get a 2xx status.
func (c *Client) Must(t testing.TB, method, path, body string) Response {
	t.Helper()
	response, err := c.Do(method, path, body)
	if err != nil || response.Status/100 != 2 {
		t.Fatalf("%s %s%s: %v, %v", method, c.URL, path, response, err)
	}
	return response
}

// Read decodes the answer to a GET, unless into is nil. A status other than 200 is an error.
func (c *Client) Read(path string, into any) error {
	response, err := c.Do(http.MethodGet, path, "")
	switch {
	case err != nil:
		return err
	case response.Status != http.StatusOK:
		return fmt.Errorf("GET %s%s: %v", c.URL, path, response)
	case into == nil:
		return nil
	}
	return json.Unmarshal(response.Body, into)
}

// Get is Read for a request that has to succeed.
func (c *Client) Get(t testing.TB, path string, into any) {
	t.Helper()
	if err := c.Read(path, into); err != nil {
		t.Fatal(err)
	}
}

// Deploy creates or changes the app with this id, and waits until no deployment is in progress.
func (c *Client) Deploy(t testing.TB, appID, body string) {
	t.Helper()
	c.Must(t, http.MethodPut, "/v2/apps"+appID, body)
	c.AwaitDeployments(t)
}

// AwaitDeployments waits until no deployment is in progress.
func (c *Client) AwaitDeployments(t testing.TB) {
	t.Helper()
	Eventually(t, "no deployment is in progress", func() bool {
		var deployments []struct{}
		return c.Read("/v2/deployments", &deployments) == nil && len(deployments) == 0
	})
}

// Task is a task as /v2 shows it.
type Task struct {
	ID, AppID, Host, State, Version string
	Ports                           []int
	AgentID                         string `json:"slaveId"`
	HealthCheckResults              []struct{ Alive bool }
}

// Tasks returns the tasks of an app, sorted by id.
func (c *Client) Tasks(appID string) ([]Task, error) {
	var answer struct{ Tasks []Task }
	err := c.Read("/v2/apps"+appID+"/tasks", &answer)
	slices.SortFunc(answer.Tasks, func(a, b Task) int { return strings.Compare(a.ID, b.ID) })
	return answer.Tasks, err
}

// AwaitRunning waits until an app has exactly n tasks, all running, and returns them.
func (c *Client) AwaitRunning(t testing.TB, appID string, n int) (tasks []Task) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s has %d running tasks", appID, n), func() bool {
		var err error
		tasks, err = c.Tasks(appID)
		return err == nil && len(tasks) == n && !slices.ContainsFunc(tasks, func(task Task) bool { return task.State != "TASK_RUNNING" })
	})
	return tasks
}

// IDs returns the tasks' ids.
func IDs(tasks []Task) []string {
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	return ids
}

// AwaitReconciled waits until this member leads, is subscribed and has left safe mode.
func (c *Client) AwaitReconciled(t testing.TB) {
	t.Helper()
	Eventually(t, c.URL+" has reconciled", func() bool {
		return c.Metric("ekiden_mesos_subscribed") == 1 && c.Metric("ekiden_safe_mode") == 0
	})
}

// Metric returns one sample, named as /metrics writes it, with any labels. It is
// NaN if the member does not answer or has no such sample.
func (c *Client) Metric(sample string) float64 {
	response, _ := c.Do(http.MethodGet, "/metrics", "")
	for line := range strings.Lines(string(response.Body)) {
		if text, ok := strings.CutPrefix(line, sample+" "); ok {
			if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
				return value
			}
		}
	}
	return math.NaN()
}
