package zkconn

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for _, c := range []struct{ raw, want, digest string }{
		{"zk://one/ekiden", "zk://one:2181/ekiden", ""},
		{"zk://one:1,127.0.0.1:2,[::1]:3,[::1]/a/b/", "zk://one:1,127.0.0.1:2,[::1]:3,[::1]:2181/a/b", ""},
		{"zk://user:s3cret@one:1/a", "zk://one:1/a", "user:s3cret"},
		{"zk://user:s3cret/:@%41,@one:1/a", "zk://one:1/a", "user:s3cret/:@%41,"},
	} {
		u, err := ParseURL(c.raw)
		if err != nil || u.String() != c.want || u.digest != c.digest {
			t.Errorf("%s gave %v with %q, %v", c.raw, u, u.digest, err)
		}
		if shown := fmt.Sprintf("%v %+v %#v %v", u, u, u, Config{URL: u}); strings.Contains(shown, "s3cret") {
			t.Errorf("the password shows in %s", shown)
		}
	}
}

func TestBadURLsAreRefusedWithoutQuotingThem(t *testing.T) {
	for _, raw := range []string{
		"", "http://u:s3cret@one/a", "zk://u:s3cret@one", "zk://one/", "zk:///a", "zk://one,/a", "zk://s3cret@one/a",
		"zk://u:s3cret/a", "zk://one:0/a", "zk://one:65536/a", "zk://::1/a", "zk://one two/a", "zk://one?x/a",
		"zk://one/a//b", "zk://one/a/../b", "zk://one/a\n", "zk://one/\xff",
	} {
		if u, err := ParseURL(raw); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gave %v, %v", raw, u, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("zk://user:password@one:1,[::1]/a/b")
	f.Fuzz(func(t *testing.T, raw string) {
		first, err := ParseURL(raw)
		if err != nil {
			return
		}
		if second, err := ParseURL(first.String()); err != nil || second.String() != first.String() || second.digest != "" {
			t.Fatalf("%v came back as %v, %v", first, second, err)
		}
	})
}
