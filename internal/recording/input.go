// Package recording records the scheduler's core and replays it, on the files of package replay.
//
// A [Recorder] never makes the core wait. [Play] runs the real offer operators
// and core over a recording or a master's capture, a [Timeline] prints what they
// do, and [Strip] takes environment values and secrets out of a recording.
//
// A decision is a frame's calls, its changes and whether its command was refused.
// Events and notices follow from those, and are neither stored nor compared.
package recording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

// messages has every input but Mesos events under its stored name. An input is
// stored as that name and, if it has fields, a space and their JSON.
var messages = map[string]scheduler.Message{
	"tick":           scheduler.Tick{},
	"clockLag":       scheduler.ClockLag{},
	"subscribing":    scheduler.Subscribing{},
	"disconnected":   scheduler.Disconnected{},
	"rejected":       scheduler.Rejected{},
	"reconsider":     scheduler.Reconsider{},
	"members":        scheduler.Members{},
	"report":         scheduler.Report{},
	"deploy":         scheduler.Deploy{},
	"steer":          scheduler.Steer{},
	"kill":           scheduler.Kill{},
	"rebalance":      scheduler.Rebalance{},
	"drain":          scheduler.Drain{},
	"undrain":        scheduler.Undrain{},
	"resetDelay":     scheduler.ResetDelay{},
	"enforceRole":    scheduler.EnforceRole{},
	"exitSafeMode":   scheduler.ExitSafeMode{},
	"killUnknown":    scheduler.KillUnknown{},
	"adopt":          scheduler.Adopt{},
	"destroyVolumes": scheduler.DestroyVolumes{},
	"startRun":       scheduler.StartRun{},
	"stopRun":        scheduler.StopRun{},

	"keyring":      scheduler.Keyring{},
	"setSecret":    scheduler.SetSecret{},
	"deleteSecret": scheduler.DeleteSecret{},
	"reseal":       scheduler.Reseal{},
	"setQuota":     scheduler.SetQuota{},

	"createAccessToken": scheduler.CreateAccessToken{},
	"revokeAccessToken": scheduler.RevokeAccessToken{},
	"audit":             scheduler.Audit{},
}

var messageNames = func() map[reflect.Type]string {
	names := map[reflect.Type]string{}
	for name, message := range messages {
		names[reflect.TypeOf(message)] = name
	}
	return names
}()

func encodeMessage(message scheduler.Message) ([]byte, error) {
	t := reflect.TypeOf(message)
	name, ok := messageNames[t]
	switch {
	case !ok:
		return nil, fmt.Errorf("an input of type %s has no stored form", t)
	case t.NumField() == 0:
		return []byte(name), nil
	}
	// Free text can be any bytes, which JSON would not give back.
	fields, err := json.Marshal(rewriteMessage(message, strconv.Quote))
	return append([]byte(name+" "), fields...), err
}

func decodeMessage(data []byte) (scheduler.Message, error) {
	name, fields, hasFields := bytes.Cut(data, []byte(" "))
	message, ok := messages[string(name)]
	if !ok {
		return nil, fmt.Errorf("the input %.40q is unknown to this release", name)
	}
	if !hasFields {
		return message, nil
	}
	value := reflect.New(reflect.TypeOf(message))
	if err := json.Unmarshal(fields, value.Interface()); err != nil {
		return nil, fmt.Errorf("the %s input: %w", name, err)
	}
	message = value.Elem().Interface().(scheduler.Message)
	if !whole(message) {
		return nil, fmt.Errorf("the %s input has a null in a list", name)
	}
	return rewriteMessage(message, func(quoted string) string {
		text, _ := strconv.Unquote(quoted)
		return text
	}), nil
}

func whole(message scheduler.Message) bool {
	switch m := message.(type) {
	case scheduler.Deploy:
		return !slices.Contains(m.Put, nil)
	case scheduler.Adopt:
		return !slices.Contains(m.Instances, nil) && !slices.Contains(m.Agents, nil)
	default:
		return true
	}
}
