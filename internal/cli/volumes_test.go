package cli

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

func TestVolumesOutliveTheirGroupUntilTheyAreNamed(t *testing.T) {
	c := startCluster(t, 1)
	const group = "id: shop\napps:\n- {id: db, cmd: a, role: shop, container: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: %d}}]}}"
	c.given(group, 10).ok("apply", "-")
	id := decoded[[]wire.Volume](c.ok("volumes", "--json"))[0].ID
	c.start("volumes", "destroy", id).exits(1).says("is in use")

	empty := c.given("id: shop\napps: []")
	empty.ok("plan", "-").says("- retain volume " + id)
	empty.ok("apply", "-").says("- retain volume " + id)
	c.ok("volumes", "/shop").says(id, "retained")
	c.given(group, 20).ok("plan", "-").says("! leave volume " + id)
	c.given(group, 10).ok("apply", "-").says("+ reuse volume " + id)

	c.ok("delete", "-r", "/shop")
	c.start("volumes", "destroy", "/shop").exits(1).says("no app or pod /shop has retained volumes")
	c.ok("volumes", "destroy", "/shop/db").says(id)
	c.ok("volumes").omits("retained")
}
