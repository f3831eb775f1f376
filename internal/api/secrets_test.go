package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// keyFile is one member's.
type keyFile struct {
	t    testing.TB
	path string
	*secrets.Keyring
}

func newKeyFile(t testing.TB, keys ...byte) *keyFile {
	f := &keyFile{t: t, path: filepath.Join(t.TempDir(), "keys")}
	f.write(keys...)
	var err error
	if f.Keyring, err = secrets.Load(f.path); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *keyFile) write(keys ...byte) {
	var text string
	for _, key := range keys {
		text += base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{key}, 32)) + "\n"
	}
	if err := os.WriteFile(f.path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *keyFile) option(c *Config) {
	c.Keyring, c.AnnounceKeys = f.Keyring, func(context.Context) error { return nil }
}

func TestSecretRoutes(t *testing.T) {
	keys := newKeyFile(t, 1)
	c := newCluster(t, keys.option)
	c.must(c.asLeader(func() { c.step(scheduler.Keyring{Keys: keys.Keys()}) }))
	for body, status := range map[string]int{
		`hunter2`: 400, `{"value":"hunter2","base64":"aGk="}`: 400, `{"base64":"hunter2!"}`: 422, `{"hunter2":1}`: 422, `{"value":""}`: 422,
		`{"value":"` + strings.Repeat("hunter2 ", 4097) + `"}`: 422,
	} {
		if r := c.do("PUT /ekiden/v1/secrets/shop/db", body).is(status); strings.Contains(r.text, "hunter2") {
			t.Errorf("the refusal quotes the body: %s", r.text)
		}
	}
	for _, id := range []string{"/Shop/db", "/shop//db", "/shop/", "/shop/a%20b"} {
		c.do("PUT /ekiden/v1/secrets"+id, `{"value":"x"}`).is(http.StatusUnprocessableEntity)
	}
	c.do("PUT /ekiden/v1/secrets/shop/db?restart=true", `{"value":"hunter2"}`).is(http.StatusOK).has("usedBy", "[]")
	c.apply(`{"id":"/shop/web","cmd":"serve","secrets":{"s":{"source":"/shop/db"}},"env":{"DB":{"secret":"s"}}}`)
	before := c.taskIDs()
	c.do("PUT /ekiden/v1/secrets/shop/db", `{"base64":"AAE="}`).is(http.StatusUnprocessableEntity)
	c.do("PUT /ekiden/v1/secrets/shop/db", `{"value":"hunter3"}`).is(http.StatusOK).has("usedBy", `["/shop/web"]`)
	c.settle()
	equal(t, "the tasks after a plain set", fmt.Sprint(c.taskIDs()), fmt.Sprint(before))

	release := c.do("PUT /ekiden/v1/secrets/shop/db?restart=true", `{"value":"hunter4"}`).is(http.StatusOK).str("plan.deploymentId")
	stored := c.current.Secret("/shop/db")
	c.do("PUT /ekiden/v1/secrets/shop/db?restart=true", `{"value":"hunter5"}`).is(http.StatusConflict)
	equal(t, "the secret is the same after a refused release", c.current.Secret("/shop/db") == stored, true)
	c.do("POST /ekiden/v1/deployments/"+release+"/rollback", "").is(http.StatusOK)
	c.get("/ekiden/v1/secrets?group=/shop").has("items.0.id", `"/shop/db"`, "items.0.usedBy", `["/shop/web"]`, "items.0.behind", `["/shop/web"]`)
	c.get("/ekiden/v1/secrets?group=/bank").has("total", "0")

	c.do("DELETE /ekiden/v1/secrets/shop/db", "").is(http.StatusConflict).says("message", "in use by /shop/web")
	c.do("DELETE /v2/apps/shop/web?force=true", "").is(http.StatusOK)
	c.settle()
	c.do("DELETE /ekiden/v1/secrets/shop/db", "").is(http.StatusNoContent)
	c.do("DELETE /ekiden/v1/secrets/shop/db", "").is(http.StatusNotFound)
	newCluster(t).do("PUT /ekiden/v1/secrets/db", `{"value":"x"}`).is(http.StatusConflict).says("message", "--secrets_key_file")
}

func TestKeyRotation(t *testing.T) {
	const rotate = "POST /ekiden/v1/secret-keys/rotate"
	own, other := newKeyFile(t, 1), newKeyFile(t, 1)
	c := newCluster(t, own.option)
	standby, old := c.join(other.option), own.Newest()
	for i := range 8 {
		c.do(fmt.Sprint("PUT /ekiden/v1/secrets/large", i), `{"value":"`+strings.Repeat("x", 32<<10)+`"}`).is(http.StatusOK)
	}
	own.write(1, 2)
	c.do(rotate, "").is(http.StatusConflict).says("message", standby.address+" lacks the key")
	c.do("PUT /ekiden/v1/secrets/a", `{"value":"one"}`).is(http.StatusOK)
	equal(t, "the key of a value from before the rotation", c.current.Secret("/a").Present().Key, old)

	// A value that was sealed before the rotation reaches the core after it.
	other.write(1, 2)
	var rotated atomic.Bool
	c.onSubmit(func(scheduler.Command) error {
		if !rotated.Swap(true) {
			standby.do(rotate, "").is(http.StatusOK).has("secrets", "9", "unopened", "[]")
		}
		return nil
	})
	c.do("PUT /ekiden/v1/secrets/b", `{"value":"two"}`).is(http.StatusOK)
	c.get("/ekiden/v1/secret-keys").has("inUse", q(own.Newest()))
	newOnly := newKeyFile(t, 2)
	c.must(newOnly.Check(c.current))
	for id, want := range map[string]string{"/a": "one", "/b": "two"} {
		value, err := newOnly.Open(id, c.current.Secret(id).Present().Sealed)
		c.must(err)
		equal(t, id, string(value), want)
	}

	lost := c.join(newKeyFile(t, 3).option)
	c.elect(lost)
	lost.do("PUT /ekiden/v1/secrets/a", `{"value":"three"}`).is(http.StatusConflict).says("message", own.Newest())
	lost.do(rotate, "").is(http.StatusConflict).says("message", "no key that opens /a")
	lost.do(rotate+"?force=true", "").is(http.StatusOK).has("secrets", "0", "unopened.0", `"/a"`)
	lost.do("PUT /ekiden/v1/secrets/a", `{"value":"three"}`).is(http.StatusOK)
}
