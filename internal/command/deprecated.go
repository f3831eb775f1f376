package command

import "strings"

// deprecatedFeatures are Marathon's, each with what to do instead. It is empty for those that Ekiden has anyway.
var deprecatedFeatures = map[string]string{
	"proxy_events":                     "",
	"sync_proxy":                       "",
	"api_heavy_events":                 "read the definitions from /v2/groups",
	"app_c":                            "use Docker images",
	"json_schemas_resource":            "use the OpenAPI document",
	"kamon_metrics":                    "have a collector scrape /metrics",
	"sanitize_accepted_resource_roles": "keep only * and the app's role in acceptedResourceRoles",
	"text_plain_tasks":                 "read /v2/tasks as JSON",
}

// checkDeprecated refuses a feature that clients would miss. Turning one off asks for nothing.
func checkDeprecated(features []string) error {
	for _, feature := range trimmed(features) {
		name, off := strings.CutPrefix(feature, "disable_")
		switch instead, known := deprecatedFeatures[name]; {
		case !known:
			return badFlagf("--deprecated_features: Marathon has no %q", name)
		case !off && instead != "":
			return badFlagf("--deprecated_features %s is not supported: %s", name, instead)
		}
	}
	return nil
}
