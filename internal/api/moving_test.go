package api

import "testing"

func TestAPodPutWithoutACountKeepsIt(t *testing.T) {
	const containers = `"containers":[{"name":"c","resources":{"cpus":0.1},"exec":{"command":{"shell":"x"}}}]`
	c := newCluster(t)
	c.do("POST /v2/pods", `{"id":"/p","scaling":{"instances":3},`+containers+`}`).is(201).has("scheduling.placement", "{}")
	c.settle()
	c.do("PUT /v2/pods/p", `{`+containers+`}`).is(200).has("scaling.instances", "3")
}

func TestTheQueueCountsNoOfferToAnotherRole(t *testing.T) {
	c := newCluster(t)
	c.do("POST /v2/apps", `{"id":"/a","cmd":"x","cpus":1000}`).is(201)
	c.do("POST /v2/apps", `{"id":"/team/b","role":"team","cmd":"x","cpus":1000}`).is(201)
	c.settle()
	c.get("/v2/queue?embed=lastUnusedOffers").has("queue.*.processedOffersSummary.rejectSummaryLastOffers.0.reason", `["UnfulfilledRole","UnfulfilledRole"]`,
		"queue.*.processedOffersSummary.rejectSummaryLastOffers.0.declined", "[0,0]", "queue.*.processedOffersSummary.rejectSummaryLaunchAttempt.0.declined", "[0,0]",
		"queue.*.lastUnusedOffers.0.reason", `[["InsufficientCpus"],["InsufficientCpus"]]`)
}
