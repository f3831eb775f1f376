package marathon

import (
	"strings"
	"testing"
)

func TestSecretsThatCouldNeverBeDelivered(t *testing.T) {
	const docker, image = `"docker":{"image":"i"}`, `"type":"MESOS","docker":{"image":"i"}`
	app := func(source, command, container, file string) string {
		return `{"id":"/shop/a/web",` + command + `"secrets":{"s":{"source":"` + source + `"}},"container":{` + container + `,"volumes":[{"containerPath":"` + file + `","secret":"s"}]}}`
	}
	for _, c := range []struct {
		body     string
		resolver bool
		fault    string
	}{
		{body: app("/shop/held", `"cmd":"x",`, docker, "/etc/x")},
		{body: app("shop/a/unset", `"cmd":"x",`, docker, "x")},
		{body: app("/TOP_1", `"cmd":"x",`, `"type":"MESOS"`, "conf/x")},
		{body: app("/bank/held", "", image, "/etc/x"), resolver: true},
		{body: app("/shop/unset", "", image, "/etc/x"), resolver: true},
		{body: app("/bank/held", `"cmd":"x",`, docker, "x"), resolver: true, fault: "in a group above"},
		{body: app("/shop/a/web/held", `"cmd":"x",`, image, "x"), fault: "in a group above"},
		{body: app("/shop/../bank/held", `"cmd":"x",`, image, "x"), fault: "in a group above"},
		{body: app("/shop/held", `"args":["x"],`, docker, "x"), fault: "entry point"},
		{body: app("/shop/held", "", image, "x"), resolver: true, fault: "entry point"},
		{body: app("/shop/held", `"cmd":"x",`, `"type":"MESOS"`, "/etc/x"), fault: "on the agent itself"},
		{body: app("/shop/held", `"cmd":"x",`, `"type":"MESOS"`, "a/../../x"), fault: "not the path of a file"},
	} {
		options := Options{OwnSecrets: true, HoldsSecret: func(id string) bool { return strings.HasSuffix(id, "/held") }}
		if c.resolver {
			options.Features = []string{FeatureSecrets}
		}
		if _, _, err := ParseApp([]byte(c.body), "", nil, options); (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: got %v, want %q", c.body, err, c.fault)
		}
	}
}
