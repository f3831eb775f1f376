package spec

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
)

// The stored form is one byte for the kind, the three versions as big-endian
// 64-bit integers, and the definition's JSON.
const (
	storedApp    = 'A'
	storedPod    = 'P'
	storedHeader = 1 + 3*8
)

// Encode returns the stored form. Equal runs give equal bytes.
func (r *Run) Encode() []byte {
	kind := byte(storedApp)
	if r.Pod != nil {
		kind = storedPod
	}
	body := r.JSON()
	data := append(make([]byte, 0, storedHeader+len(body)), kind)
	for _, v := range [...]Version{r.Version, r.ConfigVersion, r.ScaledVersion} {
		data = binary.BigEndian.AppendUint64(data, uint64(v))
	}
	return append(data, body...)
}

// DecodeRun reads what Encode wrote. It applies no defaults and checks no
// rules, so a change of flags or of release never alters a stored definition.
// The result does not refer to data.
func DecodeRun(data []byte) (*Run, error) {
	if len(data) < storedHeader {
		return nil, errors.New("stored definition is cut short")
	}
	var (
		app *App
		pod *Pod
		err error
	)
	switch kind, body := data[0], data[storedHeader:]; kind {
	case storedApp:
		err = json.Unmarshal(body, &app)
	case storedPod:
		err = json.Unmarshal(body, &pod)
	default:
		err = fmt.Errorf("unknown kind %q", kind)
	}
	if err != nil {
		return nil, fmt.Errorf("stored definition: %w", err)
	}
	r, err := NewRun(app, pod)
	if err != nil {
		return nil, err
	}
	var versions [3]Version
	for i := range versions {
		if versions[i] = Version(binary.BigEndian.Uint64(data[1+8*i:])); !versions[i].writable() {
			return nil, fmt.Errorf("stored definition of %s: version out of range", r.ID)
		}
	}
	r.setVersions(versions[0], versions[1], versions[2])
	return r, nil
}

// runJSON is a Run inside other JSON, such as a recording.
type runJSON struct {
	Version       Version `json:"version"`
	ConfigVersion Version `json:"configVersion"`
	ScaledVersion Version `json:"scaledVersion"`
	App           *App    `json:"app,omitempty"`
	Pod           *Pod    `json:"pod,omitempty"`
}

// MarshalJSON writes the versions and the definition. For the wire form, see JSON.
func (r *Run) MarshalJSON() ([]byte, error) {
	return json.Marshal(runJSON{r.Version, r.ConfigVersion, r.ScaledVersion, r.App, r.Pod})
}

// UnmarshalJSON is the inverse of MarshalJSON. Like DecodeRun, it checks no rules.
func (r *Run) UnmarshalJSON(data []byte) error {
	var stored runJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	run, err := NewRun(stored.App, stored.Pod)
	if err != nil {
		return err
	}
	run.setVersions(stored.Version, stored.ConfigVersion, stored.ScaledVersion)
	*r = *run
	return nil
}

// JSON returns the app or pod in Marathon's wire form.
func (r *Run) JSON() []byte {
	if r.App != nil {
		return marshal(r.App)
	}
	return marshal(r.Pod)
}

// marshal is for the wire types, where only NaN or an infinity could fail.
// Neither can be written in JSON, so neither can come from outside.
func marshal[T any](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("spec: definition cannot be marshalled: %v", err))
	}
	return data
}

// remarshal reads back what marshal wrote.
func remarshal[T any](data []byte, into *T) {
	if err := json.Unmarshal(data, into); err != nil {
		panic(fmt.Sprintf("spec: definition does not survive marshalling: %v", err))
	}
}

func deepCopy[T any](v *T) *T {
	c := new(T)
	remarshal(marshal(v), c)
	return c
}
