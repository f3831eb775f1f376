package api

import "testing"

func TestRollBackReturnsToThePreviousConfigurationOnce(t *testing.T) {
	c := newCluster(t)
	first := c.apply(`{"id":"/g/a","cmd":"x"}`).str("version")
	c.do("POST /ekiden/v1/rollback/g/a", "").is(409).says("message", "no earlier configuration")
	c.apply(`{"id":"/g/a","cmd":"y"}`)
	c.do("POST /ekiden/v1/scale/g/a?instances=3", "").is(200)
	c.settle()

	c.do("POST /ekiden/v1/rollback/g/a", "").is(200).has("changes.*.effect", `["restart"]`, "changes.0.restarts", "3", "changes.0.to", "3")
	c.settle()
	c.get("/ekiden/v1/services/g/a").has("app.cmd", `"x"`, "running", "3", "stale", "null")
	tasks := c.taskIDs()
	c.do("POST /ekiden/v1/rollback/g/a", "").is(409).says("message", "already been rolled back")
	c.do("POST /ekiden/v1/rollback/g", "").is(400)
	c.do("POST /ekiden/v1/rollback/nope", "").is(404)
	c.settle()
	equal(t, "tasks after the refusals", c.taskIDs(), tasks)

	c.do("POST /ekiden/v1/rollback/g/a?to="+first, "").is(200).has("changes.*.effect", `["scale"]`, "changes.0.to", "1")
}
