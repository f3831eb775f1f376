package api

import (
	"fmt"
	"testing"
)

func residentGroup(size int) string {
	return fmt.Sprintf(`{"id":"/g","apps":[{"id":"db","cmd":"x","role":"g","container":{"type":"MESOS","volumes":[
		{"containerPath":"a","mode":"RW","persistent":{"size":%d}},{"containerPath":"b","mode":"RW","persistent":{"size":1}}]}}]}`, size)
}

func TestOnlyADeletionByIDDestroysVolumes(t *testing.T) {
	for request, test := range map[string]struct{ body, want string }{
		"POST /ekiden/v1/apply": {`{"id":"/g","apps":[]}`, `["retained","retained"]`},
		"PUT /v2/groups/g":      {`{"apps":[]}`, `["retained","retained"]`},
		"DELETE /v2/groups/g":   {"", `["retained","retained"]`},
		"DELETE /v2/apps/g/db":  {"", `[]`},
	} {
		c := newCluster(t)
		c.apply(residentGroup(10))
		c.do(request, test.body).is(200)
		c.settle()
		c.get("/ekiden/v1/volumes").has("items.*.state", test.want)
		c.get("/v2/tasks").has("tasks", "[]")
	}
}

func TestPlanNamesEveryVolumeAtStake(t *testing.T) {
	c := newCluster(t)
	c.apply(residentGroup(10)).has("volumes", "[]")
	ids := c.get("/ekiden/v1/volumes?service=g").has("items.*.state", `["used","used"]`, "items.*.sizeMiB", "[10,1]").json("items.*.id")
	c.get("/ekiden/v1/volumes?service=other").has("total", "0")

	c.do("POST /ekiden/v1/plan", `{"id":"/g","apps":[]}`).is(200).has("volumes.*.id", ids, "volumes.*.effect", `["retain","retain"]`)
	until := c.apply(`{"id":"/g","apps":[]}`).json("volumes.*.until")
	c.get("/ekiden/v1/volumes").has("items.*.until", until)
	c.do("POST /ekiden/v1/plan", residentGroup(20)).is(200).has("volumes.*.id", ids, "volumes.*.effect", `["leave","leave"]`, "volumes.*.until", until)
	c.apply(residentGroup(10)).has("volumes.*.effect", `["reuse","reuse"]`)
	c.get("/ekiden/v1/volumes").has("items.*.id", ids, "items.*.state", `["used","used"]`)
}

func TestVolumesAreDestroyedOnlyByNameAndOutOfUse(t *testing.T) {
	c := newCluster(t)
	c.apply(residentGroup(10))
	listed := c.get("/ekiden/v1/volumes")
	destroy := func(ids string) reply { return c.do("POST /ekiden/v1/volumes/destroy", `{"ids":`+ids+`}`) }
	destroy(listed.json("items.*.id")).is(409).says("message", "in use")
	c.apply(`{"id":"/g","apps":[]}`)
	destroy(`[]`).is(422)
	destroy(`["",` + listed.json("items.0.instance") + `]`).is(404)
	destroy(`[`+listed.json("items.0.id")+`]`).is(409).says("message", listed.str("items.1.id"))
	c.settle()
	c.get("/ekiden/v1/volumes").has("items.*.state", `["retained","retained"]`)

	destroy(`[`+listed.json("items.0.instance")+`]`).is(200).has("volumes.*.id", listed.json("items.*.id"))
	c.settle()
	c.get("/ekiden/v1/volumes").has("items", "[]")
}
