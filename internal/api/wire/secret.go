package wire

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// SecretValue is the body that sets a secret, with exactly one of its fields. No answer has one.
type SecretValue struct {
	Value string `json:"value,omitempty"`
	// Base64 is for a value of any bytes.
	Base64 string `json:"base64,omitempty"`
}

// Secret describes a secret without its value.
type Secret struct {
	ID      string     `json:"id"`
	Updated state.Time `json:"updated"`
	Key     string     `json:"key"`
	// UsedBy has the apps and pods that name it.
	UsedBy []string `json:"usedBy"`
	// Behind has those of them that are launched with an earlier value, because the release of the present one was rolled back.
	Behind []string `json:"behind"`
}

// SecretChange answers the setting of a secret.
type SecretChange struct {
	ID     string   `json:"id"`
	UsedBy []string `json:"usedBy"`
	// Plan is set if a restart was asked for.
	Plan *Plan `json:"plan,omitempty"`
}

// SecretKeysPath is where each member names its keys.
const SecretKeysPath = "/ekiden/v1/secret-keys"

// SecretKeys names the keys in one member's file, the newest last.
type SecretKeys struct {
	Keys []string `json:"keys"`
	// InUse seals new values. It is empty while there are no secrets.
	InUse string `json:"inUse"`
}

// Rotation answers a rotation of the key.
type Rotation struct {
	Key string `json:"key"`
	// Secrets counts those that are now sealed with Key alone.
	Secrets int `json:"secrets"`
	// Unopened must be set again, since the leader has no key that opens them.
	Unopened []string `json:"unopened"`
}
