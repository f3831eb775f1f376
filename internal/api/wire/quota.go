package wire

// Quota has amounts by resource: cpus, mem and disk in MiB, gpus and instances.
type Quota struct {
	ID string `json:"id"`
	// Limits lacks the resources that have none.
	Limits map[string]float64 `json:"limits"`
	Used   map[string]float64 `json:"used"`
}

// QuotaLimits is the body that changes a quota. An amount of -1 lifts a limit, and a resource that is left out keeps its own.
type QuotaLimits map[string]float64

// NoLimit is the amount that lifts a limit.
const NoLimit = -1
