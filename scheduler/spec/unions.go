package spec

import (
	"encoding/json"
	"math"
)

// The types here take one of two JSON shapes. Their UnmarshalJSON methods read
// what MarshalJSON wrote; request bodies go through internal/marathon.

// EnvValue is a literal, or with Secret set, the name of an entry of `secrets`.
type EnvValue struct {
	Value  string
	Secret string
}

// MarshalJSON writes a string or {"secret": name}.
func (e EnvValue) MarshalJSON() ([]byte, error) {
	if e.Secret != "" {
		return json.Marshal(PullConfig{Secret: e.Secret})
	}
	return json.Marshal(e.Value)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (e *EnvValue) UnmarshalJSON(data []byte) error {
	*e = EnvValue{}
	if isJSONString(data) {
		return json.Unmarshal(data, &e.Value)
	}
	var ref PullConfig
	err := json.Unmarshal(data, &ref)
	e.Secret = ref.Secret
	return err
}

// Limit is a resource limit. "unlimited" is positive infinity, as in Mesos.
type Limit float64

// Unlimited is how JSON spells an infinite Limit.
const Unlimited = "unlimited"

// MarshalJSON writes a number or "unlimited".
func (l Limit) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(l), 1) {
		return json.Marshal(Unlimited)
	}
	return json.Marshal(float64(l))
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (l *Limit) UnmarshalJSON(data []byte) error {
	if string(data) == `"`+Unlimited+`"` {
		*l = Limit(math.Inf(1))
		return nil
	}
	return json.Unmarshal(data, (*float64)(l))
}

// UnreachableStrategy is the wire form of [Unreachable].
type UnreachableStrategy struct {
	Disabled             bool  `json:"-"`
	InactiveAfterSeconds int64 `json:"inactiveAfterSeconds"`
	ExpungeAfterSeconds  int64 `json:"expungeAfterSeconds"`
}

// unreachableFields is UnreachableStrategy without its JSON methods.
type unreachableFields UnreachableStrategy

// Disabled is how JSON spells an UnreachableStrategy that is Disabled.
const Disabled = "disabled"

// MarshalJSON writes an object or "disabled".
func (u UnreachableStrategy) MarshalJSON() ([]byte, error) {
	if u.Disabled {
		return json.Marshal(Disabled)
	}
	return json.Marshal(unreachableFields(u))
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (u *UnreachableStrategy) UnmarshalJSON(data []byte) error {
	*u = UnreachableStrategy{Disabled: string(data) == `"`+Disabled+`"`}
	if u.Disabled {
		return nil
	}
	return json.Unmarshal(data, (*unreachableFields)(u))
}

// ExternalOptions holds an external volume's options, according to its provider.
type ExternalOptions struct {
	DVDI map[string]string
	CSI  *CSIOptions
}

// CSIKey is in every CSI volume's options. DVDI's own keys start with "dvdi/".
const CSIKey = "capability"

// MarshalJSON writes whichever form is set.
func (o ExternalOptions) MarshalJSON() ([]byte, error) {
	if o.CSI != nil {
		return json.Marshal(o.CSI)
	}
	return json.Marshal(o.DVDI)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (o *ExternalOptions) UnmarshalJSON(data []byte) error {
	*o = ExternalOptions{}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	if capability, ok := fields[CSIKey]; ok && !isJSONString(capability) {
		return json.Unmarshal(data, &o.CSI)
	}
	return json.Unmarshal(data, &o.DVDI)
}

func isJSONString(data []byte) bool { return len(data) > 0 && data[0] == '"' }
