package api

import "testing"

func TestEveryRouteStatesItsPermission(t *testing.T) {
	for _, r := range New(nil, Config{}).routes {
		if !r.Permission.Stated() {
			t.Errorf("%s states no permission: add .Needs(...) to it, with one from rest/permission.go", r.Name)
		}
	}
}
