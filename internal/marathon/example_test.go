package marathon_test

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func Example() {
	old, warnings, err := marathon.ParseApp([]byte(`{"id": "shop/web", "cmd": "./serve", "instanses": 3}`), "", nil, marathon.Options{})
	fmt.Println(old.ID, warnings, err)

	next, _, err := marathon.ParseApp([]byte(`{"instances": 3}`), old.ID, old.App, marathon.Options{})
	fmt.Println(spec.Compare(old, next), err)

	_, _, err = marathon.ParseApp([]byte(`{"healthChecks": [{"portIndex": 1}]}`), old.ID, old.App, marathon.Options{})
	fmt.Println(err)
	// Output:
	// /shop/web [unknown field "/instanses"; did you mean "/instances"?] <nil>
	// scale <nil>
	// Object is not valid: /healthChecks(0): portIndex must point into portDefinitions or container.portMappings
}
