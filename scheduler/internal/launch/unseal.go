package launch

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"google.golang.org/protobuf/encoding/protowire"
)

// Sealed data is sealedMark, a form, the secret's id, a space and the box.
const sealedMark = "\x00sealed "

// A form says how an opened value is written.
type form byte

const (
	asItIs   form = 'v'
	inBase64 form = 'b'
)

// A route has the fields of a message that can lead to a Secret.
type route struct {
	fields           map[field]*route
	variable, secret bool
}

var toSecrets = func() *route {
	type to = map[field]*route
	const containerMesos, mesosImage, imageDocker, dockerConfig = 5, 1, 3, 3
	via := func(end *route, fields ...field) *route {
		for i := len(fields) - 1; i >= 0; i-- {
			end = &route{fields: to{fields[i]: end}}
		}
		return end
	}
	secret := &route{secret: true}
	command := via(&route{variable: true}, commandEnvironment, environmentVariables)
	csi := &route{fields: to{provisioningStage: via(secret, pairValue), provisioningPublish: via(secret, pairValue)}}
	container := &route{fields: to{
		containerVolumes: via(csi, volumeSource, sourceCSI, csiProvisioning), containerMesos: via(secret, mesosImage, imageDocker, dockerConfig),
	}}
	executor := &route{fields: to{executorCommand: command, executorContainer: container}}
	task := &route{fields: to{taskCommand: command, taskContainer: container, taskExecutor: executor}}
	operation := &route{fields: to{operationLaunch: via(task, launchTasks), operationLaunchGroup: via(task, launchGroupGroup, groupTasks)}}
	return via(operation, callAccept, acceptOperations)
}()

// Opener returns the value that is in a secret's box.
type Opener func(id, box string) ([]byte, error)

// Unseal takes what Accept.Finish returned, and returns it with the values of the secrets. It does not change its argument.
func Unseal(fields []byte, open Opener) ([]byte, error) {
	if !bytes.Contains(fields, []byte(sealedMark)) {
		return fields, nil
	}
	var w writer
	err := open.copy(&w, fields, toSecrets)
	return w.buf, err
}

func (open Opener) copy(w *writer, message []byte, at *route) error {
	switch {
	case at.variable:
		return open.variable(w, message)
	case at.secret:
		return open.secret(w, message)
	}
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if next := at.fields[number]; next == nil || kind != protowire.BytesType {
			w.raw(message[:size])
		} else {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			start := w.open(number)
			if err := open.copy(w, inner, next); err != nil {
				return err
			}
			w.close(start)
		}
		message = message[size:]
	}
	return nil
}

// variable makes a plain one. The Docker containerizer would leave one of type SECRET empty, and the
// command executor would have it among its arguments, in the agent's process list, for as long as the task runs.
func (open Opener) variable(w *writer, message []byte) error {
	var v mesos.Environment_Variable
	if !bytes.Contains(message, []byte(sealedMark)) || v.Unmarshal(message) != nil || v.Secret.GetValue() == nil {
		w.raw(message)
		return nil
	}
	value, err := open.value(v.Secret.Value.Data)
	w.text(pairKey, v.Name)
	w.text(pairValue, string(value))
	return err
}

func (open Opener) secret(w *writer, message []byte) (err error) {
	var s mesos.Secret
	if err := s.Unmarshal(message); err != nil {
		return err
	}
	if s.Value != nil {
		if s.Value.Data, err = open.value(s.Value.Data); err != nil {
			return err
		}
	}
	w.fields(&s, s.Size())
	return nil
}

func (open Opener) value(data []byte) ([]byte, error) {
	rest, sealed := strings.CutPrefix(string(data), sealedMark)
	if !sealed || rest == "" {
		return nil, errors.New("a secret is not sealed")
	}
	id, box, _ := strings.Cut(rest[1:], " ")
	value, err := open(id, box)
	if form(rest[0]) == inBase64 {
		value = base64.StdEncoding.AppendEncode(nil, value)
	}
	return value, err
}
