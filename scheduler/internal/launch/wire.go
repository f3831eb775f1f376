package launch

import (
	"encoding/binary"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

type field = protowire.Number

// Field numbers from Mesos's v1 protocol, named message first.
const (
	callAccept       field = 4
	acceptOperations field = 2

	operationType        field = 1
	operationLaunch      field = 2
	operationLaunchGroup field = 7
	launchTasks          field = 1
	launchGroupExecutor  field = 1
	launchGroupGroup     field = 2
	groupTasks           field = 1

	taskName       field = 1
	taskID         field = 2
	taskAgentID    field = 3
	taskResources  field = 4
	taskExecutor   field = 5
	taskCommand    field = 7
	taskHealth     field = 8
	taskContainer  field = 9
	taskLabels     field = 10
	taskDiscovery  field = 11
	taskKillPolicy field = 12
	taskCheck      field = 13
	taskLimits     field = 15

	executorID          field = 1
	executorResources   field = 5
	executorCommand     field = 7
	executorFrameworkID field = 8
	executorContainer   field = 11
	executorLabels      field = 14
	executorType        field = 15

	commandEnvironment   field = 2
	environmentVariables field = 1

	containerVolumes     field = 2
	containerDocker      field = 3
	containerNetworks    field = 7
	dockerPortMappings   field = 3
	dockerParameters     field = 5
	networkPortMappings  field = 7
	mappingHostPort      field = 1
	mappingContainerPort field = 2
	mappingProtocol      field = 3

	healthHTTP field = 1
	healthTCP  field = 9
	checkHTTP  field = 3
	checkTCP   field = 7
	probePort  field = 1

	discoveryPorts field = 6
	portsPorts     field = 1
	portNumber     field = 1
	portName       field = 2
	portProtocol   field = 3
	portLabels     field = 5

	labelsLabels field = 1

	// idValue is the one field of TaskID and its like.
	idValue field = 1
	// Map entries, labels, parameters and environment variables all start with these two.
	pairKey   field = 1
	pairValue field = 2
)

// message is any of mesos-go's generated types.
type message interface {
	Size() int
	MarshalTo([]byte) (int, error)
}

// writer appends protobuf fields. A message is only a run of fields, so those that are
// the same for every instance can be marshalled once and copied in.
type writer struct {
	buf []byte
}

func (w *writer) raw(fields []byte) { w.buf = append(w.buf, fields...) }

func (w *writer) number(f field, n int) {
	w.buf = protowire.AppendVarint(protowire.AppendTag(w.buf, f, protowire.VarintType), uint64(n))
}

func (w *writer) text(f field, s string) {
	w.buf = protowire.AppendString(protowire.AppendTag(w.buf, f, protowire.BytesType), s)
}

func (w *writer) id(f field, value string) {
	defer w.close(w.open(f))
	w.text(idValue, value)
}

func (w *writer) pair(f field, key, value string) {
	defer w.close(w.open(f))
	w.text(pairKey, key)
	w.text(pairValue, value)
}

func (w *writer) message(f field, m message) {
	size := m.Size()
	w.buf = protowire.AppendVarint(protowire.AppendTag(w.buf, f, protowire.BytesType), uint64(size))
	w.fields(m, size)
}

func (w *writer) fields(m message, size int) {
	start := len(w.buf)
	w.buf = slices.Grow(w.buf, size)[:start+size]
	if _, err := m.MarshalTo(w.buf[start:]); err != nil {
		// Only an unset required field fails. This package sets its own,
		// and those of an offer were checked when it was decoded.
		panic(fmt.Sprintf("launch: marshalling %T: %v", m, err))
	}
}

// open starts a field whose length is not known yet, leaving one byte for it.
func (w *writer) open(f field) (start int) {
	w.buf = append(protowire.AppendTag(w.buf, f, protowire.BytesType), 0)
	return len(w.buf)
}

// close writes the length of the field that began at start, making room if it needs more.
func (w *writer) close(start int) {
	size := len(w.buf) - start
	if size < 0x80 {
		w.buf[start-1] = byte(size)
		return
	}
	extra := protowire.SizeVarint(uint64(size)) - 1
	w.buf = slices.Grow(w.buf, extra)[:len(w.buf)+extra]
	copy(w.buf[start+extra:], w.buf[start:])
	binary.PutUvarint(w.buf[start-1:], uint64(size))
}

// marshal returns the fields of a message.
func marshal(m message) []byte {
	var w writer
	w.fields(m, m.Size())
	return w.buf
}
