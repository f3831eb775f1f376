package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestTheFileIsReadHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          "a\nb\n",
		"no last break":  "a\nb",
		"CRLF and a BOM": "\xef\xbb\xbfa\r\nb\r\n",
		"stray spaces":   "\n  a\t\n\n b \n",
		"UTF-16":         "\xff\xfea\x00\r\x00\n\x00b\x00",
	} {
		q := &quarantine{path: filepath.Join(t.TempDir(), "racks")}
		if err := os.WriteFile(q.path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, want := range []bool{true, false} {
			if changed, err := q.refresh(t.Context()); err != nil || changed != want {
				t.Fatalf("%s: changed is %t, with %v", name, changed, err)
			}
		}
		q.path += ".missing"
		if _, err := q.refresh(t.Context()); err == nil {
			t.Errorf("%s: a missing file is no error", name)
		}
		for rack, want := range map[string]string{"a": "Quarantined", "b": "Quarantined", "ab": "", "": ""} {
			offer := &offers.Offer{Agent: new(offers.Agent)}
			offer.SetAttribute("rack", rack)
			if q.mark(offer); offer.OwnReason != want {
				t.Errorf("%s: rack %q is declined as %q", name, rack, offer.OwnReason)
			}
			offer = &offers.Offer{Agent: &offers.Agent{Hostname: rack}}
			if q.mark(offer); offer.OwnReason != want {
				t.Errorf("%s: host %q is declined as %q", name, rack, offer.OwnReason)
			}
		}
	}
}
