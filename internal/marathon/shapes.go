package marathon

// The parts of Marathon's answers that Ekiden's own API uses too.

// Ref names a deployment.
type Ref struct {
	ID string `json:"id"`
}

// Step is a part of a plan, as Marathon writes it.
type Step struct {
	Actions []Action `json:"actions"`
}

// Action has a name such as RestartApplication, and one of App and Pod.
type Action struct {
	Action string `json:"action"`
	App    string `json:"app,omitempty"`
	Pod    string `json:"pod,omitempty"`
}

// Counts are of instances. Healthy and Unhealthy are among those Running.
type Counts struct {
	Staged    int `json:"staged"`
	Running   int `json:"running"`
	Healthy   int `json:"healthy"`
	Unhealthy int `json:"unhealthy"`
}
