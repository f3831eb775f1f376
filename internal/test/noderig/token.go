package noderig

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

// CreateToken returns the text of a new access token with grants such as "/shop=deploy".
func (c *Client) CreateToken(t testing.TB, name string, grants ...string) string {
	t.Helper()
	var answer struct{ Token string }
	body := `{"name": "` + name + `", "grants": ["` + strings.Join(grants, `", "`) + `"]}`
	if err := json.Unmarshal(c.Must(t, http.MethodPost, "/ekiden/v1/tokens", body).Body, &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Token
}
