package spec

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// AppContainer stands for the container name in an app's task ids.
const AppContainer = "_app"

const (
	instanceMark = ".instance-"
	marathonMark = ".marathon-" // as long as instanceMark
	uuidLength   = 36
)

// InstanceID returns "safe.instance-UUID".
func InstanceID(runID string, id [16]byte) string {
	return Safe(runID) + instanceMark + uuid.UUID(id).String()
}

// InstancePrefix returns what comes before the UUID in an [InstanceID].
func InstancePrefix(runID string) string { return Safe(runID) + instanceMark }

// TaskID returns "instanceID.container.incarnation".
func TaskID(instanceID, container string, incarnation int) string {
	return instanceID + "." + container + "." + strconv.Itoa(incarnation)
}

// ExecutorID returns the id of a pod instance's executor, "instance-safe.UUID",
// or "" if instanceID is not an instance id.
func ExecutorID(instanceID string) string {
	safe, ok := instanceSafe(instanceID)
	if !ok {
		return ""
	}
	rest := instanceID[len(safe):]
	return rest[1:len(instanceMark)] + safe + "." + rest[len(instanceMark):]
}

// ExecutorSuffix follows [ExecutorID] in a pod's later incarnations. Marathon's executors have none.
func ExecutorSuffix(incarnation int) string {
	if incarnation <= 1 {
		return ""
	}
	return "." + strconv.Itoa(incarnation)
}

// ParseInstanceID returns the id of the app or pod that an instance belongs to.
func ParseInstanceID(s string) (runID string, ok bool) {
	safe, ok := instanceSafe(s)
	if !ok {
		return "", false
	}
	return FromSafe(safe), true
}

// InstanceBirth returns what the UUID of an instance id holds, if that is time-based: a seed that is
// the same for all ids of one term, and the time of the first launch, in units of 100 ns since 1582.
func InstanceBirth(instanceID string) (seed, at uint64, ok bool) {
	id, err := uuid.Parse(instanceID[max(0, len(instanceID)-uuidLength):])
	return binary.BigEndian.Uint64(id[8:]), uint64(id.Time()), err == nil && id.Version() == 1
}

// TaskRef is a task id taken apart.
type TaskRef struct {
	// Instance is "safe.marathon-UUID" for tasks from before there were instances.
	Instance string
	// Container is AppContainer for an app's task.
	Container string
	// Incarnation is 0 for the forms that have none.
	Incarnation int
}

// RunID returns the id of the task's app or pod.
func (t TaskRef) RunID() string {
	runID, _ := ParseInstanceID(t.Instance)
	return runID
}

// ParseTaskID reads every form of task id that Marathon has used. It allocates
// only for those from before there were instances.
func ParseTaskID(s string) (TaskRef, bool) {
	if head, incarnation, ok := cutIncarnation(s); ok {
		if ref, ok := parseInstanceTask(head); ok {
			ref.Incarnation = incarnation
			return ref, true
		}
		if ref, ok := parseLegacyTask(head); ok {
			ref.Incarnation = incarnation
			return ref, true
		}
	}
	if ref, ok := parseInstanceTask(s); ok {
		return ref, true
	}
	return parseLegacyTask(s)
}

func cutIncarnation(s string) (head string, incarnation int, ok bool) {
	const maxDigits = 18
	dot := strings.LastIndexByte(s, '.')
	digits := s[dot+1:]
	if dot < 0 || digits == "" || len(digits) > maxDigits || strings.Trim(digits, "0123456789") != "" {
		return "", 0, false
	}
	incarnation, err := strconv.Atoi(digits)
	return s[:dot], incarnation, err == nil
}

// parseInstanceTask reads "instanceID.container" and "instanceID_container".
func parseInstanceTask(s string) (TaskRef, bool) {
	end := strings.LastIndexByte(s, '.')
	if end < 0 {
		return TaskRef{}, false
	}
	if _, ok := instanceSafe(s[:end]); !ok {
		end += len(instanceMark) + uuidLength
		if end >= len(s) || s[end] != '_' {
			return TaskRef{}, false
		}
		if _, ok := instanceSafe(s[:end]); !ok {
			return TaskRef{}, false
		}
	}
	if end+1 == len(s) {
		return TaskRef{}, false
	}
	return TaskRef{Instance: s[:end], Container: s[end+1:]}, true
}

// parseLegacyTask reads "safe.UUID" and "safe_UUID".
func parseLegacyTask(s string) (TaskRef, bool) {
	end := len(s) - uuidLength - 1
	if end < 1 || s[end] != '.' && s[end] != '_' || !isUUID(s[end+1:]) {
		return TaskRef{}, false
	}
	return TaskRef{Instance: s[:end] + marathonMark + s[end+1:], Container: AppContainer}, true
}

// instanceSafe returns the safe run id that opens an instance id.
func instanceSafe(s string) (string, bool) {
	end := len(s) - uuidLength - len(instanceMark)
	if end < 1 {
		return "", false
	}
	mark, id := s[end:end+len(instanceMark)], s[end+len(instanceMark):]
	return s[:end], (mark == instanceMark || mark == marathonMark) && isUUID(id)
}

func isUUID(s string) bool { return len(s) == uuidLength && uuid.Validate(s) == nil }
